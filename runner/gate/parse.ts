// Reads a threshold, such as `step{name:submit}: p(95)<500`, and refuses one that cannot be tested.
import { distance } from 'fastest-levenshtein';
import { UsageError } from '../core/errors.ts';
import type { Aggregate, Operator, Threshold } from '../core/plan.ts';
import { parseDuration } from '../core/duration.ts';
import type { Metric } from '../core/metric.ts';
import { METRICS, metricNamed } from '../metrics/registry.ts';
import { PROTOCOLS } from '../protocols/index.ts';

const SPREAD = ['avg', 'min', 'max', 'med', 'p(N)'];

/** The tests that each type of metric has. */
export const TESTS: Record<Metric['type'], string[]> = {
  time: [...SPREAD, 'count', 'perSecond'],
  count: ['count', 'perSecond', 'rate'],
  level: SPREAD,
  custom: [...SPREAD, 'count', 'perSecond', 'rate'],
};

const TESTABLE = METRICS.flatMap(({ name, thresholdTags }) => (thresholdTags ? name : []));
/** A name that begins with one of these and a dot or an underscore is taken for a slip, and not for a custom metric. */
const RESERVED_WORDS = [
  'visit',
  'step',
  'vitals',
  ...PROTOCOLS.flatMap(({ name, calls }) => (calls.length > 0 ? name : [])),
];

const EXAMPLE = "write it as 'step{name:submit}: p(95)<500'";
const JSON_STRING = String.raw`"(?:[^"\\]|\\.)*"`;
const TAG = new RegExp(String.raw`\s*(\w+)\s*:\s*(?:(${JSON_STRING})\s*|([^,}"]*))(?:,|$)`, 'gy');
const TEST = /^(\w+|p\(\s*(\d+(?:\.\d+)?)\s*\))\s*(<=|>=|===?|!==?|<|>)\s*(\S.*)$/;
const BYTES: Record<string, number> = {
  b: 1,
  kb: 1e3,
  mb: 1e6,
  gb: 1e9,
  kib: 2 ** 10,
  mib: 2 ** 20,
  gib: 2 ** 30,
};

/** The known word that `word` may be a slip for. */
export function nearest(word: string, known: Iterable<string>): string | undefined {
  const gap = (other: string): number => distance(word.toLowerCase(), other.toLowerCase());
  const [best] = [...known].sort((a, b) => gap(a) - gap(b));
  return best !== undefined && gap(best) <= Math.max(1, Math.min(3, Math.floor(word.length / 3)))
    ? best
    : undefined;
}

export type Refuse = (problem: string, hint?: string) => never;

export function parseTags(text: string, allowed: string[], refuse: Refuse): Threshold['tags'] {
  const tags: Record<string, string> = {};
  let read = 0;
  for (const [whole, key = '', quoted, bare = ''] of text.matchAll(TAG)) {
    read += whole.length;
    if (!allowed.includes(key)) {
      refuse(
        `it has no tag "${key}"`,
        allowed.length > 0 ? `its tags are ${allowed.join(', ')}` : 'it takes no tags',
      );
    }
    if (key in tags) refuse(`the tag "${key}" stands twice`, 'write one threshold for each');
    try {
      tags[key] = quoted ? (JSON.parse(quoted) as string) : bare.trim();
    } catch {
      refuse(`${quoted} is not a JSON string`, 'inside quotes, write \\" for " and \\\\ for \\');
    }
    if (!tags[key]) refuse(`the tag "${key}" is empty`);
  }
  if (text.slice(read).trim() !== '') {
    refuse(
      'its tags cannot be read',
      'write {key:value,key:value}, and quote a value that holds , } or ": {name:"a, b"}',
    );
  }
  return tags;
}

function parseMetric(text: string, refuse: Refuse): { metric: Metric; tags: Threshold['tags'] } {
  const [, word, tagText = ''] = /^([^{}]+)(?:\{(.*)\})?$/s.exec(text) ?? [];
  const name = word?.trim() || refuse('its metric cannot be read');
  const metric = metricNamed(name);
  if (metric?.thresholdTags) {
    const tags = parseTags(tagText, metric.thresholdTags, refuse);
    if (metric.type === 'custom' && !tags.name) refuse('it needs a name', 'write custom{name:coupons}');
    return { metric, tags };
  }
  // Any other word is one of the journey's own metrics, unless it looks like a slip for one of ours.
  const meant = nearest(
    name,
    TESTABLE.filter((known) => known !== 'call'),
  );
  if (meant || RESERVED_WORDS.includes(/^([^._]+)[._]/.exec(name)?.[1] ?? '')) {
    refuse(
      `there is no metric "${name}"`,
      `${meant ? `did you mean "${meant}"?` : `there are ${TESTABLE.join(', ')}.`} For a metric of your own, write custom{name:${name}}`,
    );
  }
  return {
    metric: metricNamed('custom') as Metric,
    tags: { ...parseTags(tagText, ['scenario'], refuse), name },
  };
}

function parseLimit(text: string, metric: Metric, aggregate: Aggregate, refuse: Refuse): number {
  const [, digits, unit = ''] =
    /^((?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)\s*([a-z%].*)?$/.exec(text.toLowerCase()) ?? [];
  const amount = Number(digits);
  if (!Number.isFinite(amount)) refuse(`"${text}" is not a number of 0 or more`);
  if (aggregate === 'rate' && (unit === '' || unit === '%')) {
    const fraction = unit ? amount / 100 : amount;
    if (fraction > 1) refuse('a rate is a fraction from 0 to 1', `for ${amount}%, write ${amount / 100}`);
    return fraction;
  }
  if (unit === '') return amount;
  const isSpread = aggregate !== 'count' && aggregate !== 'perSecond' && aggregate !== 'rate';
  if (metric.unit === 'percent' && unit === '%') return amount;
  if (metric.unit === 'bytes' && Object.hasOwn(BYTES, unit)) return amount * (BYTES[unit] ?? 1);
  if (isSpread && metric.unit === 'ms') return parseDuration(text, `threshold on ${metric.name}`);
  return refuse(
    `"${unit}" is no unit for it`,
    'times take ms, s or m, memory takes MB or GB, and the rest plain numbers',
  );
}

export function parseThreshold(metricText: string, testText: string): Threshold {
  const refuse: Refuse = (problem, hint = EXAMPLE) => {
    throw new UsageError(`threshold "${metricText}: ${testText}": ${problem}`, hint);
  };
  const { metric, tags } = parseMetric(metricText.trim(), refuse);
  const [, word = '', percent, sign = '', limitText = ''] =
    TEST.exec(testText.trim()) ?? refuse('its test cannot be read');
  if (!TESTS[metric.type].includes(percent ? 'p(N)' : word)) {
    const meant = /^p\d+$/.test(word) ? `p(${word.slice(1)})` : { mean: 'avg', median: 'med' }[word];
    refuse(
      `${metric.name} has no test "${word}"`,
      typeof meant === 'string' ? `did you mean ${meant}?` : `it has ${TESTS[metric.type].join(', ')}`,
    );
  }
  if (Number(percent) > 100) refuse('a percentile goes from 0 to 100');
  if (Number(percent) > 0 && Number(percent) < 1) {
    refuse(
      'a percentile is a percentage, not a fraction',
      `did you mean p(${Number((Number(percent) * 100).toFixed(6))})?`,
    );
  }
  const aggregate = percent ? { percentile: Number(percent) } : (word as Aggregate);
  const operator = sign.slice(0, 2) as Operator;
  const limit = parseLimit(limitText, metric, aggregate, refuse);
  if (!Number.isFinite(limit)) refuse(`"${limitText}" is too large`);
  if (operator === '<' && limit === 0)
    refuse('nothing is below 0, so it could never pass', `did you mean ${word}==0?`);
  return {
    metricText: metricText.trim(),
    testText: testText.trim(),
    metric: metric.name,
    tags,
    aggregate,
    operator,
    limit,
  };
}

/** Splits the flag's `METRIC: TEST`. A test holds no colon, so the last one divides them. */
export function splitThreshold(text: string): [metric: string, test: string] {
  const colon = text.lastIndexOf(':');
  if (colon <= 0 || text.includes('}', colon)) {
    throw new UsageError(`threshold "${text}": it needs a metric, a colon and a test`, EXAMPLE);
  }
  return [text.slice(0, colon).trim(), text.slice(colon + 1).trim()];
}

/** Refuses thresholds on scenarios and probes that the run does not have. */
export function checkThresholdTargets(thresholds: Threshold[], scenarios: string[], probes: string[]): void {
  for (const { metric, metricText, tags } of thresholds) {
    const targets = [
      ['scenario', tags.scenario, scenarios],
      ['scenario', /^visit\b/.test(metric) ? tags.name : undefined, scenarios],
      ['probe', tags.probe, probes],
    ] as const;
    for (const [what, name, known] of targets) {
      if (name === undefined || known.includes(name)) continue;
      throw new UsageError(
        `threshold "${metricText}": there is no ${what} "${name}"`,
        known.length > 0 ? `this run has ${known.join(', ')}` : `add --probe ${name}=port:3000`,
      );
    }
    if (metricNamed(metric)?.thresholdTags?.includes('probe') && probes.length === 0) {
      throw new UsageError(`threshold "${metricText}": the run has no probe`, 'add --probe app=port:3000');
    }
  }
}
