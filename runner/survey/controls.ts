// Gives each kind of question its answer, with the mouse and the keyboard.
import type { Random } from '../api/journey.ts';
import { CONSENT, isDate, sliderValue, textFor, Unanswerable } from './choosing.ts';
import { POLL_MS, SILENT_MS, type FixedAnswer, type GivenAnswer, type ControlInput } from './input.ts';
import { dropDown, select, tick } from './lists.ts';
import type { SliderQuestion, TextQuestion, ToggleQuestion } from './page/protocol.ts';
import type { SeenQuestion } from './view.ts';

const MAX_KEYS = 500;

async function toggle(
  input: ControlInput,
  question: SeenQuestion<ToggleQuestion>,
  fixed: FixedAnswer,
  random: Random,
): Promise<GivenAnswer> {
  const word =
    typeof fixed === 'string'
      ? { yes: true, true: true, no: false, false: false }[fixed.trim().toLowerCase()]
      : fixed;
  if (fixed !== undefined && typeof word !== 'boolean') throw new Unanswerable('it takes true or false');
  const wanted =
    typeof word === 'boolean'
      ? word
      : !question.isSwitch || CONSENT.test(question.text) || random.chance(0.5);
  if (question.isOn !== wanted) await input.click(question, question.id);
  // From neither on nor off, the first click may lead to either.
  if (question.isOn === null) {
    const after = await input.eventually(
      () => input.reread(question),
      ({ isOn }) => isOn !== null,
    );
    if (after.isOn !== wanted) await input.click(after, after.id);
  }
  return wanted;
}

async function slide(
  input: ControlInput,
  question: SeenQuestion<SliderQuestion>,
  fixed: FixedAnswer,
  random: Random,
): Promise<GivenAnswer> {
  const { min, max, step } = question;
  const given = /^(string|number)$/.test(typeof fixed) ? Number(fixed) : NaN;
  const wanted = fixed === undefined ? sliderValue(question, random) : given;
  if (!(wanted >= min && wanted <= max)) throw new Unanswerable(`it takes a number from ${min} to ${max}`);
  let current = question;
  if (question.hasTrack) {
    await input.click(question, question.id, (wanted - min) / (max - min));
    current = await input.reread(question);
    if (fixed === undefined && current.value !== question.value) return current.value;
  }
  await (await input.target(current, { forKeys: true })).focus();
  // The app may save the value at every key, so an answer that is left to chance takes only a few.
  const budget = fixed === undefined ? random.int(1, 4) : MAX_KEYS;
  let leapsBy = (max - min) / 10;
  for (let presses = 0; presses < budget && Math.abs(wanted - current.value) > 1e-9; presses++) {
    const from = current.value;
    const distance = wanted - current.value;
    const leaps = Math.abs(distance) > Math.max(leapsBy, step) && leapsBy > 0;
    const direction = distance > 0 ? 'Up' : 'Down';
    await input.reader.page.keyboard.press(`${leaps ? 'Page' : 'Arrow'}${direction}`);
    current = await input.eventually(
      () => input.reread(question),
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

async function write(
  input: ControlInput,
  question: SeenQuestion<TextQuestion>,
  fixed: FixedAnswer,
  random: Random,
): Promise<GivenAnswer> {
  if (typeof fixed === 'object' || typeof fixed === 'boolean') throw new Unanswerable('it takes text');
  const text = fixed === undefined ? textFor(question, random, input.habits.workerId()) : String(fixed);
  if (text.length > question.maxLength)
    throw new Unanswerable(`it takes at most ${question.maxLength} characters`);
  const { keyboard } = input.reader.page;
  // The order of a date's parts follows the browser's language, so keys would give another date on another machine.
  if (isDate(question.type)) await (await input.target(question, { forKeys: true })).fill(text);
  else {
    await input.click(question, question.id);
    if (question.isAnswered) for (const key of ['ControlOrMeta+a', 'Delete']) await keyboard.press(key);
    await input.habits.type(text);
  }
  // Many apps take a text only when the field is left.
  await (await input.reader.locate(question.doc, { id: question.id, forKeys: true }))?.target.blur();
  return text;
}

export function answerQuestion(
  input: ControlInput,
  question: SeenQuestion,
  fixed: FixedAnswer,
  random: Random,
): Promise<GivenAnswer> {
  switch (question.kind) {
    case 'one':
    case 'many':
      return tick(input, question, fixed, random);
    case 'select':
      return select(input, question, fixed, random);
    case 'toggle':
      return toggle(input, question, fixed, random);
    case 'dropdown':
      return dropDown(input, question, fixed, random);
    case 'slider':
      return slide(input, question, fixed, random);
    case 'text':
      return write(input, question, fixed, random);
  }
}
