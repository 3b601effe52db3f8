// Whether a line of a log can be folded. It checks all that a count, a time or a verdict is made of.
import type { RunEvent } from '../core/events.ts';

type Check = (value: unknown) => boolean;

const text: Check = (value) => typeof value === 'string';
/** Null is what JSON makes of a number that is not finite. A log that busload wrote must open all the same. */
const number: Check = (value) => typeof value === 'number' || value === null;
const whole: Check = (value) => Number.isSafeInteger(value) && (value as number) >= 0;
const time: Check = (value) => text(value) && Number.isFinite(Date.parse(value as string));
const maybe =
  (check: Check): Check =>
  (value) =>
    value === undefined || value === null || check(value);
const list =
  (check: Check): Check =>
  (value) =>
    Array.isArray(value) && value.every(check);
const pair =
  (first: Check, second: Check): Check =>
  (value) =>
    Array.isArray(value) && first(value[0]) && second(value[1]);

function fields(checks: Record<string, Check>): Check {
  const entries = Object.entries(checks);
  return (value) =>
    typeof value === 'object' &&
    value !== null &&
    entries.every(([key, check]) => check((value as Record<string, unknown>)[key]));
}

const label = maybe(text);
const series = fields({ metric: text, name: label, scenario: label, step: label, detail: label });
const histogram = fields({ min: number, max: number, sum: number, buckets: list(number) });
const changes = maybe(list(pair(number, number)));
const failure = fields({ count: whole, scenario: text, step: label, message: text, location: label });
const remark = fields({ message: text });
const mark = fields({ second: whole, message: text });
const anyEvent = fields({ type: text, second: (value) => value === undefined || whole(value) });

const BY_TYPE = new Map<RunEvent['type'], Check>([
  [
    'run',
    fields({
      run: fields({
        format: whole,
        startedAt: time,
        seed: text,
        plan: fields({ scenarios: list(fields({ name: text })), thresholds: list(fields({ metric: text })) }),
      }),
    }),
  ],
  [
    'batch',
    fields({
      source: whole,
      second: whole,
      counts: list(pair(series, number)),
      timings: list(pair(series, histogram)),
      gauges: fields({ users: changes, sessions: changes }),
      failures: list(failure),
    }),
  ],
  [
    'probe',
    fields({ second: whole, name: text, overMs: number, cpuMs: maybe(number), memory: maybe(number) }),
  ],
  ['generator', fields({ second: whole, overMs: number, cpuMs: number, memory: number })],
  ['stray', fields({ failure })],
  ['lost', mark],
  ['aborted', mark],
  ['hook-failed', remark],
  ['app-down', remark],
  ['shortfall', remark],
  ['warning', remark],
  ['end', fields({ elapsedMs: number, interruptedBy: label })],
]);

/** A type that is not known here passes: a later busload may add some to the same format. */
export function isSound(value: unknown): value is RunEvent {
  return anyEvent(value) && (BY_TYPE.get((value as RunEvent).type)?.(value) ?? true);
}
