// Answers radios, boxes, selects and custom drop-downs.
import type { Random } from '../api/journey.ts';
import { sleep } from '../core/clock.ts';
import { choose, listOf, findChoice, Unanswerable } from './choosing.ts';
import {
  POLL_MS,
  QuestionGone,
  SILENT_MS,
  type FixedAnswer,
  type GivenAnswer,
  type ControlInput,
} from './input.ts';
import type { Choice, ChoiceQuestion, DropdownQuestion, DocumentReader } from './page/protocol.ts';
import type { SeenQuestion } from './view.ts';

/** A pop-up list is walked with the arrows up to this far. Beyond that a person types the label. */
const MAX_ARROWS = 12;

function labelsOf(chosen: Choice[], isMultiple: boolean): GivenAnswer {
  return isMultiple ? chosen.map(({ label }) => label) : (chosen[0]?.label ?? '');
}

export async function tick(
  input: ControlInput,
  question: SeenQuestion<ChoiceQuestion>,
  fixed: FixedAnswer,
  random: Random,
): Promise<GivenAnswer> {
  const isMultiple = question.kind === 'many';
  const chosen = choose(question, question.choices, isMultiple, fixed, random);
  const wrong = question.choices.filter((one) =>
    chosen.includes(one) ? !one.isChosen : isMultiple && one.isChosen && one.isEnabled,
  );
  for (const [index, { id, label, value }] of wrong.entries()) {
    if (index > 0) await input.habits.hesitate();
    // The first click may have made the app draw the rest anew.
    const current = index === 0 ? question : await input.reread(question);
    const same =
      current.choices.find((one) => one.id === id) ??
      current.choices.find((one) => one.label === label && one.value === value);
    // Or it has cleared this one, as "None of these" does.
    if (same?.isChosen !== chosen.some((one) => one.id === id)) await input.click(current, same?.id);
  }
  return labelsOf(chosen, isMultiple);
}

export async function select(
  input: ControlInput,
  question: SeenQuestion<ChoiceQuestion>,
  fixed: FixedAnswer,
  random: Random,
): Promise<GivenAnswer> {
  const { choices, isList, isMultiple = false } = question;
  const chosen = choose(question, choices, isMultiple, fixed, random);
  if (isList) {
    for (const [index, { id }] of chosen.entries())
      await (
        await input.target(question, { id, forKeys: true })
      ).click(index > 0 ? { modifiers: ['ControlOrMeta'] } : {});
    return labelsOf(chosen, isMultiple);
  }
  const [choice] = chosen as [Choice];
  if (choice.isChosen) return choice.label;
  // Only an open list takes keys without telling the app of each option that they pass. macOS draws it beyond the page's reach.
  if (process.platform !== 'darwin') {
    const { keyboard } = input.reader.page;
    const arrows = choices.filter(({ isEnabled }) => isEnabled).indexOf(choice);
    const isFirstOfItsName =
      choices.find(({ label }) => label.toLowerCase().startsWith(choice.label.toLowerCase())) === choice;
    await input.click(question, question.id);
    await keyboard.press('Home');
    if (arrows > MAX_ARROWS && isFirstOfItsName && /^[ -~]+$/.test(choice.label))
      await keyboard.type(choice.label);
    else for (let left = arrows; left > 0; left--) await keyboard.press('ArrowDown');
    await keyboard.press('Enter');
    const holds = ({ choices: held }: ChoiceQuestion): boolean =>
      held.some(({ label, isChosen }) => isChosen && label === choice.label);
    const after = await input.reread(question).catch(() => undefined);
    if (!after || holds(after)) return choice.label;
  }
  await (
    await input.target(await input.reread(question), { forKeys: true })
  ).selectOption({ label: choice.label });
  return choice.label;
}

export async function dropDown(
  input: ControlInput,
  question: SeenQuestion<DropdownQuestion>,
  fixed: FixedAnswer,
  random: Random,
): Promise<GivenAnswer> {
  type Options = ReturnType<DocumentReader['options']>;
  const shown = async (): Promise<Options> =>
    (await input.reader.ask(question.doc, 'options', question.id)) ?? { choices: [], isMultiple: false };
  const open = async (wanted: ReturnType<typeof listOf>[number] | undefined): Promise<Options> => {
    const hasAny = ({ choices }: Options): boolean => choices.length > 0;
    const serves = (options: Options): boolean =>
      wanted === undefined ? hasAny(options) : findChoice(options.choices, wanted) !== undefined;
    let current = await input.reread(question);
    let first: Options | undefined;
    // Many lists close when the page scrolls, as it may just have done to bring them into sight.
    for (let clicks = 0; clicks < 2 && !current.isOpen && !(first && hasAny(first)); clicks++) {
      await input.click(current, current.id);
      first = await input.eventually(shown, hasAny, SILENT_MS);
      if (!hasAny(first)) current = await input.reread(question);
    }
    if (!first || !hasAny(first))
      first = await input.eventually(shown, hasAny, current.isEditable ? 0 : undefined);
    if (serves(first) || !current.isEditable || (wanted instanceof RegExp && first.choices.length > 0))
      return first;
    await input.habits.type(typeof wanted === 'string' ? wanted : 'a');
    const filtered = await input.eventually(shown, serves);
    return filtered.choices.length > 0 ? filtered : first;
  };
  const labels: string[] = [];
  for (const wanted of fixed === undefined ? [undefined] : listOf(fixed)) {
    const { choices } = await open(wanted);
    const [choice] = choose(question, choices, false, wanted, random) as [Choice];
    // Even without think time: the event of a scroll comes a frame or so after it, and may close the list.
    await Promise.all([input.habits.hesitate(), sleep(POLL_MS)]);
    const current = findChoice((await shown()).choices, choice.label);
    if (!current?.isChosen)
      await input.click(question, current?.id).catch(async (error: unknown) => {
        const hasClosed = error instanceof Unanswerable && (await shown()).choices.length === 0;
        throw hasClosed ? new QuestionGone() : error;
      });
    labels.push(choice.label);
  }
  // A list that takes several stays open, over whatever lies below it.
  if ((await input.reread(question).catch(() => undefined))?.isOpen)
    await input.reader.page.keyboard.press('Escape');
  return Array.isArray(fixed) ? labels : (labels[0] ?? '');
}
