// Chooses the answer to a question. Nothing here touches the page.
import type { Random } from '../api/journey.ts';
import type { Answer } from '../api/person.ts';
import { normalized } from './overrides.ts';
import type { Choice, PageQuestion, SliderQuestion, TextQuestion } from './page/protocol.ts';
import { listed } from './view.ts';

const PLACEHOLDER = /^(-+|\W*(please )?(select|choose|pick)\b.*)?$/i;
const EXCLUSIVE = /^(none|n\/a|not applicable|select all|all of the above|prefer not)\b/i;
export const CONSENT = /\bconsent\b|\b(agree|wish|willing) to (participate|take part)/i;
const REFUSAL = /\b(no|not|don.t|decline|disagree|refuse)\b/i;
const MAX_TICKED = 2;

/** Says why a question cannot have its answer; the caller adds which question. */
export class Unanswerable extends Error {}

export function findChoice(
  choices: Choice[],
  wanted: string | number | boolean | RegExp,
): Choice | undefined {
  if (wanted instanceof RegExp) return choices.find(({ label }) => label.search(wanted) >= 0);
  const yesOrNo = wanted ? 'yes' : 'no';
  const text = normalized(typeof wanted === 'boolean' ? yesOrNo : String(wanted));
  return (
    choices.find(({ label }) => normalized(label) === text) ??
    choices.find(({ value }) => normalized(value) === text)
  );
}

export function listOf(answer: NonNullable<Answer>): (string | number | boolean | RegExp)[] {
  return [answer].flat();
}

export function choose(
  question: PageQuestion,
  choices: Choice[],
  isMultiple: boolean,
  fixed: NonNullable<Answer> | undefined,
  random: Random,
): Choice[] {
  const open = choices.filter(({ isEnabled }) => isEnabled);
  if (fixed !== undefined) {
    if (!isMultiple && listOf(fixed).length !== 1) throw new Unanswerable('it takes one choice');
    return listOf(fixed).map((wanted) => {
      const choice = findChoice(open, wanted);
      if (choice) return choice;
      throw new Unanswerable(
        `it has no choice ${wanted instanceof RegExp ? String(wanted) : `"${wanted}"`}, only ${listed(
          open.map(({ label }) => label),
          12,
        )}`,
      );
    });
  }
  const required = open.filter(({ isRequired }) => isRequired);
  if (required.length > 0) return required;
  const asksConsent = [question.text, ...choices.map(({ label }) => label)].some((text) =>
    CONSENT.test(text),
  );
  const isPrompt = ({ label, value, id }: Choice): boolean =>
    question.kind === 'select' && (value === '' || (id === choices[0]?.id && PLACEHOLDER.test(label)));
  const real = open.filter((choice) => !isPrompt(choice));
  const suitable = real.filter(
    ({ label }) => !(isMultiple && EXCLUSIVE.test(label)) && !(asksConsent && REFUSAL.test(label)),
  );
  if (asksConsent && isMultiple && suitable.length > 0) return suitable;
  // In an order of their own, so that an app that shuffles them still gets the same answer for the same seed.
  const left = (suitable.length > 0 ? suitable : real).toSorted(
    (a, b) => Number(a.label > b.label) - Number(a.label < b.label),
  );
  if (left.length === 0) throw new Unanswerable('it has nothing to choose');
  const count = isMultiple ? random.int(1, Math.min(MAX_TICKED, left.length)) : 1;
  // Drawn by value, which is what a recording of the visit will find in its messages.
  const drawOne = (): Choice[] => {
    const words = left.map(({ value, label }) => value || label);
    const isDistinct = new Set(words).size === words.length;
    return left.splice(isDistinct ? words.indexOf(random.pick(words)) : random.int(0, left.length - 1), 1);
  };
  return Array.from({ length: count }, drawOne).flat();
}

function onGrid(min: number, max: number, step: number, random: Random): number {
  return Number(
    (min + step * random.int(0, Math.max(0, Math.floor((max - min) / step + 1e-9)))).toPrecision(12),
  );
}

/** A value other than the slider's present one: many surveys take a slider that has not moved for unanswered. */
export function sliderValue({ min, max, step, value }: SliderQuestion, random: Random): number {
  const drawn = onGrid(min, max, step, random);
  if (drawn !== value) return drawn;
  return value + step <= max ? value + step : Math.max(min, value - step);
}

const DATES: Record<string, (iso: string) => string> = {
  date: (iso) => iso.slice(0, 10),
  'datetime-local': (iso) => iso.slice(0, 16),
  month: (iso) => iso.slice(0, 7),
  time: (iso) => iso.slice(11, 16),
  week: (iso) => `${iso.slice(0, 4)}-W${iso.slice(8, 10)}`,
};

export const isDate = (type: string): boolean => Object.hasOwn(DATES, type);

/** A plausible range for a number, by the words of its question. */
function usualRange(about: string): [low: number, high: number] {
  if (/\byear\b|\bborn\b/.test(about) && !/\bold\b|how many/.test(about)) return [1960, 2000];
  return /\bage\b|how old/.test(about) ? [21, 65] : [1, 10];
}

function numberFor({ min, max, step }: TextQuestion, about: string, random: Random): string {
  const [usualLow, usualHigh] = usualRange(about);
  const least = min === '' ? -Infinity : Number(min);
  const most = max === '' ? Infinity : Number(max);
  const grid = Number(step) || 1;
  // Steps count from the minimum.
  const base = min === '' ? 0 : least;
  const low = base + grid * Math.ceil((Math.max(least, usualLow) - base) / grid);
  const high = Math.min(most, usualHigh);
  if (low <= high) return String(onGrid(low, high, grid, random));
  const from = min === '' ? Math.min(0, Math.floor(most / grid) * grid) : least;
  return String(onGrid(from, Math.min(most, from + 9 * grid), grid, random));
}

/** Addresses and numbers are from ranges that are set aside for examples, so that the app can reach nobody with them. */
export function textFor(question: TextQuestion, random: Random, workerId: string | undefined): string {
  const { type, min, max, minLength, maxLength } = question;
  const about = `${question.text} ${question.name} ${question.hints}`.toLowerCase().replaceAll('_', ' ');
  const serial = random.int(1e8, 1e9 - 1);
  const format = DATES[type];
  if (format) {
    const day = format(
      new Date(
        Date.UTC(1960 + random.int(0, 40), random.int(0, 11), random.int(1, 28), random.int(8, 20)),
      ).toISOString(),
    );
    if (min && day < min) return min;
    return max && day > max ? max : day;
  }
  if (type === 'file') throw new Unanswerable('it needs a file. Give it one with setInputFiles() first');
  const isLine = type === 'text';
  if (type === 'email' || (isLine && /\be-?mail\b/.test(about))) return `visitor${serial}@example.com`;
  if (type === 'tel' || (isLine && /\b(tele)?phone number\b/.test(about)))
    return `20255501${String(serial).slice(-2)}`;
  if (type === 'url') return `https://example.com/${serial}`;
  if (isLine && /\b(worker|m?turk|prolific|participant) ?id\b/.test(about))
    return workerId ?? `ABUSLOAD${serial}`;
  if (isLine && /\b(zip|postal)\b/.test(about)) return String(serial).slice(0, 5);
  if (type === 'number' || (isLine && /\b(numeric|decimal|age|how old|how many|what year)\b/.test(about)))
    return numberFor(question, about, random);
  let text = random.text(isLine ? random.int(1, 3) : random.int(3, 8));
  while (text.length < minLength) text += ` ${random.text(5)}`;
  return text.slice(0, maxLength).replace(/ $/, '.');
}
