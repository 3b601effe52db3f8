// Gives each kind of question its answer, with the mouse and the keyboard.
import type { Locator } from 'playwright';
import type { Random } from '../../../journey/api.ts';
import { now, sleep } from '../../../journey/clock.ts';
import { describeError } from '../../../journey/failure.ts';
import type { Answer, Answered } from '../../../journey/person.ts';
import { choose, isDate, listOf, named, sliderValue, textFor, Unanswerable } from './choosing.ts';
import type { Eyes } from './eyes.ts';
import type {
  Choice,
  ChoiceQuestion,
  DropdownQuestion,
  Reader,
  SliderQuestion,
  TextQuestion,
  ToggleQuestion,
} from './page/protocol.ts';
import type { Seen } from './view.ts';

const POLL_MS = 40;
/** A drop-down that shows nothing for this long may be waiting for letters. */
const SILENT_MS = 1500;
/** A pop-up list is walked with the arrows up to this far. Beyond that a person types the label. */
const MOST_ARROWS = 12;
const MOST_KEYS = 500;

type Fixed = NonNullable<Answer> | undefined;
type Given = Answered['answer'];

/** The app drew the question anew, or took it away, before the answer was in. */
export class Vanished extends Error {}

export interface Habits {
  /** Types into the field that has the focus. */
  type(text: string): Promise<void>;
  /** The short pause between two clicks on one question. */
  hesitate(): Promise<void>;
  workerId(): string | undefined;
}

export class Hands {
  constructor(
    private readonly eyes: Eyes,
    private readonly habits: Habits,
  ) {}

  answer(question: Seen, fixed: Fixed, random: Random): Promise<Given> {
    switch (question.kind) {
      case 'one':
      case 'many':
        return this.tick(question, fixed, random);
      case 'select':
        return this.select(question, fixed, random);
      case 'toggle':
        return this.toggle(question, fixed, random);
      case 'dropdown':
        return this.dropDown(question, fixed, random);
      case 'slider':
        return this.slide(question, fixed, random);
      case 'text':
        return this.write(question, fixed, random);
    }
  }

  private async tick(question: Seen<ChoiceQuestion>, fixed: Fixed, random: Random): Promise<Given> {
    const isMultiple = question.kind === 'many';
    const chosen = choose(question, question.choices, isMultiple, fixed, random);
    const wrong = question.choices.filter((one) =>
      chosen.includes(one) ? !one.isChosen : isMultiple && one.isChosen && one.isEnabled,
    );
    for (const [index, { label }] of wrong.entries()) {
      if (index > 0) await this.habits.hesitate();
      // The first click may have made the app draw the rest anew.
      const { choices, ...current } = index === 0 ? question : await this.again(question);
      await this.click(
        { ...question, doc: current.doc },
        index === 0
          ? wrong[0]?.id
          : choices.find((one) => one.label === label && one.value === wrong[index]?.value)?.id,
      );
    }
    return labelsOf(chosen, isMultiple);
  }

  private async select(question: Seen<ChoiceQuestion>, fixed: Fixed, random: Random): Promise<Given> {
    const { choices, isList, isMultiple = false } = question;
    const chosen = choose(question, choices, isMultiple, fixed, random);
    if (isList) {
      for (const [index, { id }] of chosen.entries())
        await (
          await this.target(question, { id, forKeys: true })
        ).click(index > 0 ? { modifiers: ['ControlOrMeta'] } : {});
      return labelsOf(chosen, isMultiple);
    }
    const [choice] = chosen as [Choice];
    if (choice.isChosen) return choice.label;
    // Only an open list takes keys without telling the app of each option that they pass. macOS draws it beyond the page's reach.
    if (process.platform !== 'darwin') {
      const { keyboard } = this.eyes.page;
      const arrows = choices.filter(({ isEnabled }) => isEnabled).indexOf(choice);
      const isFirstOfItsName =
        choices.find(({ label }) => label.toLowerCase().startsWith(choice.label.toLowerCase())) === choice;
      await this.click(question, question.id);
      await keyboard.press('Home');
      if (arrows > MOST_ARROWS && isFirstOfItsName && /^[ -~]+$/.test(choice.label))
        await keyboard.type(choice.label);
      else for (let left = arrows; left > 0; left--) await keyboard.press('ArrowDown');
      await keyboard.press('Enter');
      const holds = ({ choices: held }: ChoiceQuestion): boolean =>
        held.some(({ label, isChosen }) => isChosen && label === choice.label);
      const after = await this.again(question).catch(() => undefined);
      if (!after || holds(after)) return choice.label;
    }
    await (
      await this.target(await this.again(question), { forKeys: true })
    ).selectOption({ label: choice.label });
    return choice.label;
  }

  private async toggle(question: Seen<ToggleQuestion>, fixed: Fixed, random: Random): Promise<Given> {
    const word =
      typeof fixed === 'string'
        ? { yes: true, true: true, no: false, false: false }[fixed.trim().toLowerCase()]
        : fixed;
    if (fixed !== undefined && typeof word !== 'boolean') throw new Unanswerable('it takes true or false');
    const wanted = typeof word === 'boolean' ? word : !question.isSwitch || random.chance(0.5);
    if (question.isOn !== wanted) await this.click(question, question.id);
    // From neither on nor off, the first click may lead to either.
    if (question.isOn === null) {
      const after = await this.eventually(
        () => this.again(question),
        ({ isOn }) => isOn !== null,
      );
      if (after.isOn !== wanted) await this.click(after, after.id);
    }
    return wanted;
  }

  private async dropDown(question: Seen<DropdownQuestion>, fixed: Fixed, random: Random): Promise<Given> {
    type Options = ReturnType<Reader['options']>;
    const shown = async (): Promise<Options> =>
      (await this.eyes.ask(question.doc, 'options', question.id)) ?? { choices: [], isMultiple: false };
    const open = async (wanted: ReturnType<typeof listOf>[number] | undefined): Promise<Options> => {
      const current = await this.again(question);
      if (!current.isOpen) await this.click(current, current.id);
      const serves = ({ choices }: Options): boolean =>
        wanted === undefined ? choices.length > 0 : named(choices, wanted) !== undefined;
      const first = await this.eventually(
        shown,
        ({ choices }) => choices.length > 0,
        current.isEditable ? SILENT_MS : undefined,
      );
      if (serves(first) || !current.isEditable || (wanted instanceof RegExp && first.choices.length > 0))
        return first;
      await this.habits.type(typeof wanted === 'string' ? wanted : 'a');
      const filtered = await this.eventually(shown, serves);
      return filtered.choices.length > 0 ? filtered : first;
    };
    const labels: string[] = [];
    for (const wanted of fixed === undefined ? [undefined] : listOf(fixed)) {
      const { choices } = await open(wanted);
      const [choice] = choose(question, choices, false, wanted, random) as [Choice];
      await this.habits.hesitate();
      const current = named((await shown()).choices, choice.label);
      if (!current?.isChosen) await this.click(question, current?.id);
      labels.push(choice.label);
    }
    // A list that takes several stays open, over whatever lies below it.
    if ((await this.again(question).catch(() => undefined))?.isOpen)
      await this.eyes.page.keyboard.press('Escape');
    return Array.isArray(fixed) ? labels : (labels[0] ?? '');
  }

  private async slide(question: Seen<SliderQuestion>, fixed: Fixed, random: Random): Promise<Given> {
    const { min, max, step } = question;
    const wanted =
      fixed === undefined
        ? sliderValue(question, random)
        : /^(string|number)$/.test(typeof fixed)
          ? Number(fixed)
          : NaN;
    if (!(wanted >= min && wanted <= max)) throw new Unanswerable(`it takes a number from ${min} to ${max}`);
    let current = question;
    if (question.hasTrack) {
      await this.click(question, question.id, (wanted - min) / (max - min));
      current = await this.again(question);
      if (fixed === undefined && current.value !== question.value) return current.value;
    }
    await (await this.target(current, { forKeys: true })).focus();
    // The app hears of every key, so an answer that is left to chance takes only a few.
    const budget = fixed === undefined ? random.int(1, 4) : MOST_KEYS;
    let leapsBy = (max - min) / 10;
    for (let presses = 0; presses < budget && Math.abs(wanted - current.value) > 1e-9; presses++) {
      const [from, distance] = [current.value, wanted - current.value];
      const leaps = Math.abs(distance) > Math.max(leapsBy, step) && leapsBy > 0;
      await this.eyes.page.keyboard.press(
        leaps ? (distance > 0 ? 'PageUp' : 'PageDown') : distance > 0 ? 'ArrowUp' : 'ArrowDown',
      );
      current = await this.eventually(
        () => this.again(question),
        ({ value }) => value !== from,
        leaps ? 3 * POLL_MS : SILENT_MS,
      );
      if (leaps) leapsBy = Math.abs(current.value - from);
      if (leaps && current.value === from) presses--;
      else if (!leaps && (current.value === from || (wanted - current.value) * distance < -1e-9)) break;
    }
    if (fixed === undefined ? current.value === question.value : Math.abs(wanted - current.value) > 1e-9)
      throw new Unanswerable(`the keys move it no nearer to ${wanted} than ${current.value}`);
    return current.value;
  }

  private async write(question: Seen<TextQuestion>, fixed: Fixed, random: Random): Promise<Given> {
    if (typeof fixed === 'object' || typeof fixed === 'boolean') throw new Unanswerable('it takes text');
    const text = fixed === undefined ? textFor(question, random, this.habits.workerId()) : String(fixed);
    if (text.length > question.maxLength)
      throw new Unanswerable(`it takes at most ${question.maxLength} characters`);
    const { keyboard } = this.eyes.page;
    // The order of a date's parts follows the browser's language, so keys would give another date on another machine.
    if (isDate(question.type)) await (await this.target(question, { forKeys: true })).fill(text);
    else {
      await this.click(question, question.id);
      if (question.isAnswered) for (const key of ['ControlOrMeta+a', 'Delete']) await keyboard.press(key);
      await this.habits.type(text);
    }
    // Many apps take a text only when the field is left.
    await (await this.eyes.aim(question.doc, { id: question.id, forKeys: true }))?.target.blur();
    return text;
  }

  private async target(question: Seen, request: { id?: number; forKeys: true }): Promise<Locator> {
    const aim = await this.eyes.aim(question.doc, { id: question.id, ...request });
    if (!aim) throw new Vanished();
    return aim.target;
  }

  private async click({ doc }: Seen, id: number | undefined, along?: number): Promise<void> {
    const aim = id === undefined ? undefined : await this.eyes.aim(doc, { id, along });
    if (!aim) throw new Vanished();
    await aim.target.click({ position: aim.position }).catch((error: unknown) => {
      if (!(error instanceof Error) || error.name !== 'TimeoutError') throw error;
      // Without the selector, which says nothing to the journey's author.
      const obstacle = describeError(error).split('; ').slice(2).join('; ') || 'it is no longer where it was';
      throw new Unanswerable(`it cannot be clicked: ${obstacle}`, { cause: error });
    });
  }

  private async again<Kind extends Seen>(question: Kind): Promise<Kind> {
    const { questions } = await this.eyes.look();
    const same =
      questions.find(({ element }) => element === question.element) ??
      questions.find(({ key }) => key === question.key);
    if (same?.kind !== question.kind) throw new Vanished();
    return same as Kind;
  }

  /** The last reading, whether or not it passed. */
  private async eventually<Value>(
    read: () => Promise<Value>,
    passes: (value: Value) => boolean,
    withinMs = this.eyes.timeoutMs,
  ): Promise<Value> {
    const began = now();
    for (;;) {
      const value = await read();
      if (passes(value) || now() - began >= withinMs) return value;
      await sleep(Math.max(POLL_MS, (now() - began) / 5));
    }
  }
}

function labelsOf(chosen: Choice[], isMultiple: boolean): Given {
  return isMultiple ? chosen.map(({ label }) => label) : (chosen[0]?.label ?? '');
}
