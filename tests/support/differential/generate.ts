// Makes up a page and what to do on it, from a seed. What Playwright does with it must not depend on the machine's speed.
import { createRandom } from '../../../runner/api/random.ts';
import { seededStream } from '../../../runner/schedule/seeds.ts';

export interface Action {
  /** The id of the element, and its place among the page's targets. */
  id: string;
  verb: string;
  argument?: unknown;
  options: Record<string, unknown>;
  by: 'css' | 'testId' | 'title' | 'first';
  isInFrame: boolean;
  /** It cannot succeed, so it gets a short timeout. */
  isStuck: boolean;
  /** Playwright scrolls in another way at each retry, and their number varies. So from here on no position is compared. */
  isLoose: boolean;
}

export interface Case {
  seed: string;
  /** What the page's script builds. */
  targets: {
    id: string;
    control: string;
    placement: string;
    trait: string;
    offset: number;
    delayMs: number;
  }[];
  actions: Action[];
}

const POINTER = ['click', 'click', 'click', 'click', 'dblclick', 'hover'];
const TYPING = ['fill', 'fill', 'fill', 'clear', 'press', 'pressSequentially', 'click'];
const CHECKING = ['check', 'check', 'uncheck', 'click'];

/** What is done with each control. Now and then it gets any other verb too. */
const CONTROLS: Record<string, string[]> = {
  button: POINTER,
  link: POINTER,
  role: POINTER,
  inner: POINTER,
  lines: POINTER,
  contents: POINTER,
  tall: POINTER,
  svg: POINTER,
  checkbox: CHECKING,
  checked: CHECKING,
  radio: CHECKING,
  label: CHECKING,
  text: TYPING,
  number: TYPING,
  textarea: TYPING,
  editable: TYPING,
  range: ['fill'],
  select: ['selectOption'],
};
const ANY_VERB = ['click', 'check', 'uncheck', 'fill', 'selectOption', 'focus'];
const WAITS = ['waitFor', 'toBeVisible', 'toBeEnabled', 'toHaveCount', 'toHaveAttribute'];

const PLACEMENTS = (
  'plain plain plain plain plain plain fold below list listCut listFlush listBeyond turned scaled moved shadow ' +
  'closedList frame form sticky padded margin fixed zoomed'
).split(' ');

/** By control, the placements in which Playwright finds no point to click. */
const NEVER_CLICKED: Record<string, RegExp> = {
  tall: /list|frame|padded|sticky|fixed|turned|scaled/i,
  contents: /sticky/,
};

const isPointer = (verb: string) => /click|hover|check/.test(verb);
const waitsForEnabled = (verb: string) => /click|check|fill|clear|selectOption/.test(verb);
const waitsForVisible = (verb: string) => waitsForEnabled(verb) || verb === 'hover';
const isAction = (verb: string) => !WAITS.includes(verb);
const isSeenMoving = (verb: string, control: string) => isPointer(verb) && control !== 'contents';
const always = () => true;

/** `fits` says with which verbs a trait has one outcome. `retries`: for a while. `stuck`: for ever. */
const TRAITS: Record<string, { fits(verb: string, control: string): boolean; effect?: 'retries' | 'stuck' }> =
  {
    late: { fits: always },
    missing: { fits: always, effect: 'stuck' },
    twice: { fits: (verb) => verb !== 'toHaveCount' },
    enabledLate: { fits: (verb) => waitsForEnabled(verb) || !isAction(verb), effect: 'retries' },
    shownLate: { fits: (verb) => waitsForVisible(verb) || !isAction(verb), effect: 'retries' },
    disabled: { fits: (verb) => waitsForEnabled(verb) || verb === 'toBeEnabled', effect: 'stuck' },
    hidden: { fits: (verb) => waitsForVisible(verb) || /waitFor|Visible/.test(verb), effect: 'stuck' },
    inert: { fits: waitsForEnabled, effect: 'stuck' },
    renamed: { fits: waitsForEnabled, effect: 'retries' },
    overtaken: { fits: waitsForEnabled, effect: 'retries' },
    covered: { fits: isPointer, effect: 'stuck' },
    uncoveredLate: { fits: isPointer, effect: 'retries' },
    coveredByMouse: { fits: (verb) => /click|check/.test(verb), effect: 'stuck' },
    coveredAndRenamed: { fits: (verb) => /click|check/.test(verb), effect: 'retries' },
    moving: { fits: isSeenMoving, effect: 'stuck' },
    settling: { fits: isSeenMoving, effect: 'retries' },
    fleeing: { fits: (verb) => /click|check/.test(verb), effect: 'retries' },
    redrawnByMouse: { fits: (verb) => /click|check/.test(verb), effect: 'retries' },
    redrawnByPress: { fits: (verb) => verb === 'click' },
    redrawnByChange: { fits: isAction },
    refusing: { fits: isAction },
    alerting: { fits: isAction },
  };

const OPTIONS = [
  { force: true },
  { trial: true },
  { button: 'right' },
  { modifiers: ['Shift'] },
  { noWaitAfter: true },
];
const ARGUMENTS: Record<string, unknown[]> = {
  fill: ['7', '7', '', 'é x'],
  press: ['Enter', 'a', 'Tab'],
  pressSequentially: ['4'],
  selectOption: ['B'],
  toHaveCount: [1],
  toHaveAttribute: ['title'],
};

/** A box that is already as it is wanted, or a control that is no box, ends `check` before it waits for anything. */
function endsAtOnce(verb: string, control: string): boolean {
  if (verb === 'check') return !/^(checkbox|radio|label)$/.test(control);
  return verb === 'uncheck' && control !== 'checked';
}

export function generate(seed: string): Case {
  const random = createRandom(seededStream(seed, 'differential'));
  const made: Case = { seed, targets: [], actions: [] };
  let isLoose = false;
  for (const id of ['t0', 't1', 't2']) {
    const control = random.pick(Object.keys(CONTROLS));
    const placement = random.pick(PLACEMENTS.filter((one) => !NEVER_CLICKED[control]?.test(one)));
    const kind = random.int(0, 19);
    const verb = random.pick(kind < 3 ? WAITS : kind < 4 ? ANY_VERB : CONTROLS[control]!);
    const argument = ARGUMENTS[verb] && random.pick(ARGUMENTS[verb]);
    const isOdd =
      (isAction(verb) && !CONTROLS[control]!.includes(verb)) || (control === 'number' && argument === 'é x');
    const options = verb === 'click' && random.chance(0.25) ? random.pick(OPTIONS) : {};
    // With these options a click does not wait for all that a trait is about.
    const isPatient =
      !isOdd && !endsAtOnce(verb, control) && !('force' in options || 'noWaitAfter' in options);
    const traits = Object.keys(TRAITS).filter(
      (name) => TRAITS[name]!.fits(verb, control) && (isPatient || !TRAITS[name]!.effect),
    );
    // In that form, Playwright's own check for a cover never ends.
    const trait = random.chance(0.45) && placement !== 'form' ? random.pick(traits) : 'none';
    const { effect } = TRAITS[trait] ?? {};
    isLoose ||= effect !== undefined && isAction(verb) && trait !== 'missing';
    made.targets.push({
      id,
      control,
      placement,
      trait,
      offset: random.int(0, 63) / 16,
      delayMs: random.int(0, 150),
    });
    made.actions.push({
      id,
      verb,
      argument,
      options,
      by: /renamed/i.test(trait)
        ? 'title'
        : trait === 'overtaken'
          ? 'first'
          : random.pick(['css', 'testId', 'title']),
      isInFrame: placement === 'frame',
      isStuck: effect === 'stuck',
      isLoose,
    });
  }
  return made;
}
