import { distance } from 'fastest-levenshtein';
import { UsageError } from '../core/errors.ts';
import type { Aggregate, Operator, Threshold } from '../core/plan.ts';
import { parseDuration } from '../core/duration.ts';
import { METRICS, TESTS, type Kind } from './catalog.ts';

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

function parseMetric(text: string, refuse: Refuse): { metric: string; kind: Kind; tags: Threshold['tags'] } {
  const [, word, tagText = ''] = /^([^{}]+)(?:\{(.*)\})?$/s.exec(text) ?? [];
  const metric = word?.trim();
  if (!metric) return refuse('its metric cannot be read');
  const known = METRICS.get(metric);
  if (known) {
    const tags = parseTags(tagText, known.tags, refuse);
    if (known.kind === 'custom' && !tags.name) refuse('it needs a name', 'write custom{name:coupons}');
    return { metric, kind: known.kind, tags };
  }
  // Any other word is one of the journey's own metrics, unless it looks like a slip for one of ours.
  const meant = nearest(
    metric,
    [...METRICS.keys()].filter((name) => name !== 'call'),
  );
  if (meant || /^(visit|step|ddp|http|vitals)[._]/.test(metric)) {
    refuse(
      `there is no metric "${metric}"`,
      `${meant ? `did you mean "${meant}"?` : `there are ${[...METRICS.keys()].join(', ')}.`} For a metric of your own, write custom{name:${metric}}`,
    );
  }
  return {
    metric: 'custom',
    kind: 'custom',
    tags: { ...parseTags(tagText, ['scenario'], refuse), name: metric },
  };
}

function parseLimit(text: string, metric: string, kind: Kind, aggregate: Aggregate, refuse: Refuse): number {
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
  if (metric === 'cpu' && unit === '%') return amount;
  if (metric === 'memory' && Object.hasOwn(BYTES, unit)) return amount * (BYTES[unit] ?? 1);
  if (isSpread && kind !== 'level' && metric !== 'vitals.cls')
    return parseDuration(text, `threshold on ${metric}`);
  return refuse(
    `"${unit}" is no unit for it`,
    'times take ms, s or m, memory takes MB or GB, and the rest plain numbers',
  );
}

export function parseThreshold(metricText: string, testText: string): Threshold {
  const refuse: Refuse = (problem, hint = EXAMPLE) => {
    throw new UsageError(`threshold "${metricText}: ${testText}": ${problem}`, hint);
  };
  const { metric, kind, tags } = parseMetric(metricText.trim(), refuse);
  const [, word = '', percent, sign = '', limitText = ''] =
    TEST.exec(testText.trim()) ?? refuse('its test cannot be read');
  if (!TESTS[kind].includes(percent ? 'p(N)' : word)) {
    const meant = /^p\d+$/.test(word) ? `p(${word.slice(1)})` : { mean: 'avg', median: 'med' }[word];
    refuse(
      `${metric} has no test "${word}"`,
      typeof meant === 'string' ? `did you mean ${meant}?` : `it has ${TESTS[kind].join(', ')}`,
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
  const limit = parseLimit(limitText, metric, kind, aggregate, refuse);
  if (!Number.isFinite(limit)) refuse(`"${limitText}" is too large`);
  if (operator === '<' && limit === 0)
    refuse('nothing is below 0, so it could never pass', `did you mean ${word}==0?`);
  return {
    metricText: metricText.trim(),
    testText: testText.trim(),
    metric,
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
    if ((metric === 'cpu' || metric === 'memory') && probes.length === 0) {
      throw new UsageError(`threshold "${metricText}": the run has no probe`, 'add --probe app=port:3000');
    }
  }
}
