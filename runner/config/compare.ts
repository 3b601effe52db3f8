// The rules of a comparison, from the config and the flags.
import { COMPARISON_RULES, statisticsOf, unitOf } from '../analysis/comparison/tracks.ts';
import { nearest, parseTags, type Refuse } from '../gate/parse.ts';
import type { Rules, Selector, Tolerance, Unit } from '../core/comparison.ts';
import { UsageError } from '../core/errors.ts';

export interface CompareConfig {
  /** The change that counts: a share such as `'10%'`, a least time such as `'5ms'`, or both, as `'10%,5ms'`. */
  tolerance?: string;
  /** The same for some measures, such as `{ 'step{name:open}': '20%', cpu: '5%' }`. */
  tolerances?: Record<string, string>;
  /** The slowdown that the data must rule out for a pass. By default `'25%'`; a run with `maxDuration` tries to rule out the tolerance itself. */
  ruleOut?: string;
  /** Compare only these measures, such as `['cpu', 'step{name:submit}: p(95)']`. */
  only?: string[];
  /** Do not compare these. */
  ignore?: string[];
  /** What an inconclusive comparison does. By default it makes the run invalid. */
  inconclusive?: 'pass' | 'invalid';
  /** Compare runs that differ in load or machine, or are invalid, and only warn of that. */
  allowMismatch?: boolean;
}

export interface CompareFlags extends Omit<CompareConfig, 'tolerance' | 'tolerances'> {
  tolerance?: string[];
}

export function overlayCompare(own: CompareConfig = {}, flags: CompareFlags): CompareConfig {
  const general = own.tolerance === undefined ? [] : [own.tolerance];
  const specific = new Map(Object.entries(own.tolerances ?? {}));
  for (const text of flags.tolerance ?? []) {
    const sign = text.lastIndexOf('=');
    if (sign < 0) general.push(text);
    else {
      const of = text.slice(0, sign);
      const amounts = text.slice(sign + 1);
      const earlier = specific.get(of);
      // Set anew, so that it comes last and wins.
      specific.delete(of);
      specific.set(of, earlier === undefined ? amounts : `${earlier},${amounts}`);
    }
  }
  return {
    tolerance: general.length > 0 ? general.join(',') : undefined,
    tolerances: Object.fromEntries(specific),
    ruleOut: flags.ruleOut ?? own.ruleOut,
    only: [...(own.only ?? []), ...(flags.only ?? [])],
    ignore: [...(own.ignore ?? []), ...(flags.ignore ?? [])],
    inconclusive: flags.inconclusive ?? own.inconclusive,
    allowMismatch: flags.allowMismatch ?? own.allowMismatch,
  };
}

function parseSelector(text: string, what: string): Selector {
  const refuse: Refuse = (
    problem,
    hint = "write it as step, step{name:submit} or 'step{name:submit}: p(95)'",
  ) => {
    throw new UsageError(`${what} "${text}": ${problem}`, hint);
  };
  const [, metric = '', tagText = '', word] =
    /^([\w.]+)\s*(?:\{(.*)\}\s*)?(?::\s*([^\s}]+))?$/s.exec(text.trim()) ?? refuse('it cannot be read');
  const meant = nearest(metric, COMPARISON_RULES.keys());
  const kind =
    COMPARISON_RULES.get(metric) ??
    refuse(
      `"${metric}" is not compared`,
      meant ? `did you mean "${meant}"?` : `there are ${[...COMPARISON_RULES.keys()].join(', ')}`,
    );
  const statistics = statisticsOf(kind);
  const statistic = statistics.find((known) => known === word) ?? null;
  if (word && !statistic) refuse(`${metric} has no "${word}"`, `it has ${statistics.join(', ')}`);
  return { text: text.trim(), metric, tags: parseTags(tagText, kind.tags, refuse), statistic };
}

/** What a floor may be written in, and what that is in the measure's unit. */
const FLOORS: Record<Unit, Record<string, number>> = {
  ms: { ms: 1, s: 1000 },
  score: { '': 1 },
  fraction: { pt: 0.01 },
  perSecond: { '/s': 1 },
  messages: { messages: 1 },
  bytes: { B: 1, KB: 1e3, MB: 1e6 },
};

function amountOf(text: string): [amount: number, unit: string] {
  const [, digits, unit = ''] = /^(\d+\.?\d*|\.\d+)\s*(\S*)$/.exec(text.trim()) ?? [];
  return [Number(digits), unit];
}

function parseTolerance(text: string, of: Selector | null): Tolerance {
  const floors = new Map(Object.entries(FLOORS[of ? unitOf(of) : 'ms']));
  const tolerance: Tolerance = { of };
  for (const [amount, unit] of text.split(',').map(amountOf)) {
    const factor = floors.get(unit);
    if (unit === '%') tolerance.share = amount / 100;
    else if (factor && amount >= 0) tolerance.floor = amount * factor;
    else {
      const floor = `5${[...floors.keys()][0]}`;
      throw new UsageError(
        `tolerance "${text}"${of ? ` of ${of.text}` : ''} cannot be read`,
        `write a share such as 10%, a least amount such as ${floor}, or 10%,${floor}; for one measure, --tolerance 'step{name:submit}=20%'`,
      );
    }
  }
  return tolerance;
}

function parseRuleOut(text: string): number {
  const [amount, unit] = amountOf(text);
  if (unit === '%' && amount > 0) return amount / 100;
  throw new UsageError(`the slowdown to rule out, "${text}", is not a share above 0`, 'write --rule-out 25%');
}

export function resolveRules(config: CompareConfig = {}): Rules {
  const { tolerance, tolerances = {}, ruleOut, only = [], ignore = [] } = config;
  return {
    tolerances: [
      ...(tolerance === undefined ? [] : [parseTolerance(tolerance, null)]),
      ...Object.entries(tolerances).map(([of, text]) =>
        parseTolerance(text, parseSelector(of, 'tolerance of')),
      ),
    ],
    ruleOut: ruleOut === undefined ? null : parseRuleOut(ruleOut),
    passInconclusive: config.inconclusive === 'pass',
    only: only.map((text) => parseSelector(text, 'only')),
    ignore: ignore.map((text) => parseSelector(text, 'ignore')),
    allowMismatch: config.allowMismatch ?? false,
  };
}
