// The summary in a terminal. It fits one screen: long lists are cut, and summary.json has the rest.
import type { Summary, Timing } from '../core/summary.ts';
import { formatBytes, formatCount, formatDuration, formatMs, formatPercent, plural } from '../core/format.ts';
import { clip, plain, table, type Paint } from './text.ts';
import { diagnosisLines } from './diagnosis.ts';
import { machineTable } from './machines.ts';
import { probeRows } from './probes.ts';
import { comparisonLines } from './comparison.ts';
import { thresholdTable } from './thresholds.ts';

const MOST = { steps: 10, calls: 4, errors: 3, measures: 12 };
const WIDTH = 200;
/** From here on, frames wait for a core. With idle cores, a page's delay is the app's own work. */
const BUSY = { shareOfCores: 1 / 3, pageDelayMs: 10 };

function spread({ p50, p95, p99, max }: Timing): string[] {
  return [p50, p95, p99, max].map(formatMs);
}

function more(count: number, what: string, paint: Paint): string[] {
  return count > 0 ? [paint('dim', `… and ${formatCount(count)} more ${what} in summary.json`)] : [];
}

/** The `most` slowest, in their own order. */
function slowest<Item>(items: Item[], most: number, timing: (item: Item) => Timing): Item[] {
  const kept = new Set(items.toSorted((a, b) => (timing(b).p95 ?? 0) - (timing(a).p95 ?? 0)).slice(0, most));
  return items.filter((item) => kept.has(item));
}

export function visitCounts({ visits }: Pick<Summary, 'visits'>): string {
  const rare = (['abandoned', 'interrupted', 'dropped'] as const).filter((what) => visits[what] > 0);
  return (['started', 'passed', 'failed', ...rare] as const)
    .map((what) => `${formatCount(visits[what])} ${what}`)
    .join(', ');
}

export function stepTable({ steps }: Pick<Summary, 'steps'>, paint: Paint): string[] {
  const all = Object.entries(steps);
  if (all.length === 0) return [];
  const rows = slowest(all, MOST.steps, ([, step]) => step.response).map(([name, step]) => [
    name,
    formatCount(step.passed),
    formatCount(step.failed),
    ...spread(step.response),
    step.response.mean && step.server.mean !== null
      ? formatPercent((100 * step.server.mean) / step.response.mean)
      : '–',
  ]);
  return [
    ...table([['step', 'passed', 'failed', 'p50', 'p95', 'p99', 'max', 'server'], ...rows], paint),
    ...more(all.length - rows.length, 'steps', paint),
  ];
}

function callTable({ ddp }: Summary, paint: Paint): string[] {
  const all = [
    ...Object.entries(ddp?.methods ?? {}).map(([name, call]) => ({ ...call, name, timing: call.duration })),
    ...Object.entries(ddp?.subscriptions ?? {}).map(([name, call]) => ({
      ...call,
      name: `${name} (sub)`,
      timing: call.ready,
    })),
  ];
  if (all.length === 0) return [];
  const failing = all.filter(({ errors, unanswered }) => errors + unanswered > 0).slice(0, MOST.calls);
  const shown = [...new Set([...failing, ...slowest(all, MOST.calls, ({ timing }) => timing)])].slice(
    0,
    MOST.calls,
  );
  const rows = shown.map(({ name, calls, errors, unanswered, timing }) => [
    name,
    formatCount(calls),
    formatCount(errors + unanswered),
    ...spread(timing),
  ]);
  return table(
    [
      [
        all.length > rows.length ? `DDP, ${rows.length} of ${all.length}` : 'DDP',
        'calls',
        'failed',
        'p50',
        'p95',
        'p99',
        'max',
      ],
      ...rows,
    ],
    paint,
  );
}

export function generatorState({ saturated, cpu, cores, pageDelay }: Summary['generator']): string {
  if (saturated) return 'SATURATED';
  const isBusy = (cpu.mean ?? 0) > 100 * cores * BUSY.shareOfCores && (pageDelay.p95 ?? 0) > BUSY.pageDelayMs;
  return isBusy ? 'not saturated, but busy' : 'not saturated';
}

function facts(summary: Summary): [label: string, text: string][] {
  const { ddp, http, probes, generator, steps, pageErrors, warmup, vitals } = summary;
  const sum = <Item>(items: Item[], amount: (item: Item) => number): number =>
    items.reduce((total, item) => total + amount(item), 0);
  const [routes, allSteps] = [Object.values(http), Object.values(steps)];
  const byDriver = sum(allSteps, (step) => step.driverClock);
  const cpu = ({ mean, max }: typeof generator.cpu): string =>
    `CPU ${formatPercent(mean)} mean, ${formatPercent(max)} max`;
  const lines: ([string, string] | false | undefined)[] = [
    warmup && [
      'warm-up',
      `${plural(warmup.visits, 'visit')} left out, of which ${formatCount(warmup.failed)} failed`,
    ],
    byDriver > 0 && [
      'clock',
      `${formatCount(byDriver)} of ${plural(
        sum(allSteps, (step) => step.response.count),
        'step time',
      )} on the driver's clock`,
    ],
    ddp && [
      'DDP',
      `${plural(ddp.sessions.peak, 'session')} at most, ${plural(ddp.sessions.disconnects, 'disconnect')}; a visit receives ${plural(ddp.perVisit.received.messages, 'message')}, ${formatBytes(ddp.perVisit.received.bytes)}`,
    ],
    routes.length > 0 && [
      'pages',
      [
        `${plural(
          sum(routes, (route) => route.requests),
          'request',
        )}, ${formatCount(sum(routes, (route) => route.failed))} failed`,
        vitals.lcp && `LCP p95 ${formatMs(vitals.lcp.p95)}`,
        pageErrors.length > 0 &&
          `${plural(
            sum(pageErrors, (error) => error.count),
            'error',
          )} in the console`,
      ]
        .filter(Boolean)
        .join('; '),
    ],
    ...probeRows(probes),
    [
      'generator',
      `${cpu(generator.cpu)} of ${formatPercent(generator.cores * 100)}; ${generatorState(generator)}`,
    ],
  ];
  return lines.filter((line) => Array.isArray(line));
}

function errorLines({ errors }: Summary, paint: Paint): string[] {
  const lines = errors
    .slice(0, MOST.errors)
    .flatMap(({ count, message, step, location }) => [
      `${paint('red', `${formatCount(count)}×`)} ${clip(plain(message), WIDTH)}`,
      ...(step || location
        ? [
            paint(
              'dim',
              plain(
                `   ${[step && `in step "${step}"`, location && `at ${location}`].filter(Boolean).join(', ')}`,
              ),
            ),
          ]
        : []),
    ]);
  return [...lines, ...more(errors.length - MOST.errors, 'causes', paint)];
}

export function renderSummary(summary: Summary, paint: Paint): string {
  const { status, reasons, warnings, users, duration, seed } = summary;
  const colour = status === 'passed' ? 'green' : status === 'failed' ? 'red' : 'yellow';
  const labelled = ([label, text]: [string, string]): string => `${paint('dim', label.padEnd(9))}  ${text}`;
  const sections = [
    [
      labelled([
        'visits',
        `${visitCounts(summary)}; ${formatCount(users.peak)} at once, in ${formatDuration(duration)}; seed ${plain(seed)}`,
      ]),
    ],
    stepTable(summary, paint),
    callTable(summary, paint),
    machineTable(summary, paint),
    facts(summary).map(labelled),
    errorLines(summary, paint),
    diagnosisLines(summary, paint),
    summary.comparison ? comparisonLines(summary.comparison, paint, MOST.measures) : [],
    thresholdTable(summary.thresholds, paint),
    [
      ...warnings.map((warning) => `${paint('yellow', '!')} ${plain(warning)}`),

      ...reasons.map((reason) => `${paint('red', '✗')} ${plain(reason)}`),
      paint('bold', paint(colour, status.toUpperCase())),
    ],
  ];
  return sections
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join('\n'))
    .join('\n\n');
}
