// A date and time that a page wrote into a text, as in `data_2025-03-01T09-30-05-123.csv`.
import { call, quote, type Code } from '../code/code.ts';
import { STAMP, UNIQUE_TIME } from '../code/helpers.ts';
import type { SlotSample } from './origins.ts';

/** From the year to the second or millisecond, with any separators. */
const DATE_TIME = /(?<!\d)(20\d\d)\D?(\d\d)\D?(\d\d)\D{0,2}(\d\d)\D?(\d\d)\D?(\d\d)(?:\D?(\d{3}))?(?!\d)/;
/** Time zones differ from UTC by multiples of this. */
const ZONE_STEP_MS = 15 * 60_000;
const MAX_ZONE_MS = 14 * 3_600_000;
const SLACK_MS = 2000;

type Texts = SlotSample<string>[];

function stampIn(sample: SlotSample<string>): { match: RegExpExecArray; ms: number } | undefined {
  const match = DATE_TIME.exec(sample.value);
  if (!match) return undefined;
  const [, year, month, day, hour, minute, second, ms = '000'] = match;
  return { match, ms: Date.parse(`${year}-${month}-${day}T${hour}:${minute}:${second}.${ms}Z`) };
}

/**
 * The text before and after a time of the visit's own, if each has one in the same layout. Browsers that are recorded
 * side by side may all have the same second, so it need not vary.
 */
export function splitAtStamp(samples: Texts): [before: Texts, code: Code, after: Texts] | undefined {
  const stamps = samples.flatMap((sample) => {
    const stamp = stampIn(sample);
    return stamp ? [{ sample, ...stamp }] : [];
  });
  const [first] = stamps;
  if (!first || stamps.length < samples.length) return undefined;
  const zone = Math.round((first.ms - first.sample.at) / ZONE_STEP_MS) * ZONE_STEP_MS;
  const layout = first.match[0].replace(/\d/g, '#');
  const areOfVisits = stamps.every(
    ({ sample, match, ms }) =>
      match[0].replace(/\d/g, '#') === layout &&
      ms - zone >= sample.visit.beganAt - SLACK_MS &&
      ms - zone <= sample.at + SLACK_MS,
  );
  if (!areOfVisits || Math.abs(zone) > MAX_ZONE_MS) return undefined;
  const before = stamps.map(({ sample, match }) => ({
    ...sample,
    value: sample.value.slice(0, match.index),
  }));
  const after = stamps.map(({ sample, match }) => ({
    ...sample,
    value: sample.value.slice(match.index + layout.length),
  }));
  // With milliseconds, and in a name, it serves to make the name new.
  const isName = first.match[7] !== undefined && !/\s/.test(first.sample.value.replace(first.match[0], ''));
  const now = isName ? call(UNIQUE_TIME, 'visit.id') : 'Date.now()';
  const shift = zone === 0 ? '' : ` ${zone < 0 ? '-' : '+'} ${Math.abs(zone)}`;
  return [before, call(STAMP, quote(layout), [now, shift]), after];
}
