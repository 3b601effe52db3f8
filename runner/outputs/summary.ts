// The summary in a terminal. It fits one screen: long lists are cut, and summary.json has the rest.
import type { Summary, Timing } from '../core/summary.ts';
import { formatCount, formatDuration, formatMs, formatPercent, plural } from '../core/format.ts';
import { sumOf } from '../core/numbers.ts';
import { PROTOCOLS } from '../protocols/index.ts';
import type { Protocol } from '../protocols/common/protocol.ts';
import { reportOf } from '../protocols/common/report.ts';
import { callsIn } from '../protocols/common/summary.ts';
import { auditRows, disruptionRows } from './answers.ts';
import { clip, stripControls, table, type Paint } from './text.ts';
import { diagnosisLines } from './diagnosis.ts';
import { machineTable } from './machines.ts';
import { deliveryRows, multiplayerFacts } from './multiplayer.ts';
import { probeRows } from './probes.ts';
import { comparisonLines } from './comparison.ts';
import { thresholdTable } from './thresholds.ts';

const MAX_SHOWN = { steps: 10, calls: 4, errors: 3, measures: 12 };
const WIDTH = 200;
const STATUS_COLOURS = { passed: 'green', failed: 'red', invalid: 'yellow', interrupted: 'yellow' } as const;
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
  const rows = slowest(all, MAX_SHOWN.steps, ([, step]) => step.response).map(([name, step]) => [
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

/** A protocol's calls: those that fail, and then the slowest. */
function callTable(protocol: Protocol, summary: Summary, paint: Paint): string[] {
  const all = protocol.calls
    .filter(({ hasStatus }) => !hasStatus)
    .flatMap((kind, index) => {
      const suffix = index === 0 ? '' : ` (${kind.abbreviation ?? kind.noun})`;
      return Object.entries(callsIn(protocol, kind, summary)).map(([name, call]) => ({
        ...call,
        name: name + suffix,
      }));
    });
  if (all.length === 0) return [];
  const failing = all.filter(({ errors, unanswered }) => errors + unanswered > 0).slice(0, MAX_SHOWN.calls);
  const shown = [
    ...new Set([...failing, ...slowest(all, MAX_SHOWN.calls, ({ duration }) => duration)]),
  ].slice(0, MAX_SHOWN.calls);
  const rows = shown.map(({ name, calls, errors, unanswered, duration }) => [
    name,
    formatCount(calls),
    formatCount(errors + unanswered),
    ...spread(duration),
  ]);
  const { title } = protocol;
  return table(
    [
      [
        all.length > rows.length ? `${title}, ${rows.length} of ${all.length}` : title,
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
  const { http, probes, generator, steps, pageErrors, warmup, vitals } = summary;
  const routes = Object.values(http);
  const byDriver = sumOf(Object.values(steps), (step) => step.driverClock);
  const stepTimes = sumOf(Object.values(steps), (step) => step.response.count);
  const requests = sumOf(routes, (route) => route.requests);
  const failedRequests = sumOf(routes, (route) => route.failed);
  const consoleErrors = sumOf(pageErrors, (error) => error.count);
  const cpu = ({ mean, max }: typeof generator.cpu): string =>
    `CPU ${formatPercent(mean)} mean, ${formatPercent(max)} max`;
  const lines: ([string, string] | false | undefined)[] = [
    warmup && [
      'warm-up',
      `${plural(warmup.visits, 'visit')} left out, of which ${formatCount(warmup.failed)} failed`,
    ],
    ...multiplayerFacts(summary),
    byDriver > 0 && [
      'clock',
      `${formatCount(byDriver)} of ${plural(stepTimes, 'step time')} on the driver's clock`,
    ],
    ...PROTOCOLS.map((protocol): [string, string] | undefined => {
      const headline = reportOf(protocol, summary)?.headline;
      return headline === undefined ? undefined : [protocol.title, headline];
    }),
    routes.length > 0 && [
      'pages',
      [
        `${plural(requests, 'request')}, ${formatCount(failedRequests)} failed`,
        vitals.lcp && `LCP p95 ${formatMs(vitals.lcp.p95)}`,
        consoleErrors > 0 && `${plural(consoleErrors, 'error')} in the console`,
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
  const lines = errors.slice(0, MAX_SHOWN.errors).flatMap(({ count, message, step, location }) => {
    const where = [step && `in step "${step}"`, location && `at ${location}`].filter(Boolean).join(', ');
    const cause = `${paint('red', `${formatCount(count)}×`)} ${clip(stripControls(message), WIDTH)}`;
    return where ? [cause, paint('dim', stripControls(`   ${where}`))] : [cause];
  });
  return [...lines, ...more(errors.length - MAX_SHOWN.errors, 'causes', paint)];
}

function warningLines(warnings: string[], isShown: (warning: string) => boolean): string[] {
  const shown = warnings.filter(isShown).length;
  return [
    ...warnings.filter((one) => !isShown(one)),
    ...(shown > 0 ? [`See the ${plural(shown, 'warning')} above.`] : []),
  ];
}

/** A warning that `isShown` is on the screen already, and is only counted. */
export function renderSummary(
  summary: Summary,
  paint: Paint,
  isShown: (warning: string) => boolean = () => false,
): string {
  const { status, reasons, warnings, users, duration, seed } = summary;
  const colour = STATUS_COLOURS[status];
  const labelled = ([label, text]: [string, string]): string => `${paint('dim', label.padEnd(9))}  ${text}`;
  const sections = [
    [
      labelled([
        'visits',
        `${visitCounts(summary)}; ${formatCount(users.peak)} at once, in ${formatDuration(duration)}; seed ${stripControls(seed)}`,
      ]),
    ],
    stepTable(summary, paint),
    ...PROTOCOLS.map((protocol) => callTable(protocol, summary, paint)),
    ...[deliveryRows(summary), disruptionRows(summary), auditRows(summary)].map((rows) =>
      rows.length > 1 ? table(rows, paint) : [],
    ),
    machineTable(summary, paint),
    facts(summary).map(labelled),
    errorLines(summary, paint),
    diagnosisLines(summary, paint),
    summary.comparison ? comparisonLines(summary.comparison, paint, MAX_SHOWN.measures) : [],
    thresholdTable(summary.thresholds, paint),
    [
      ...warningLines(warnings, isShown).map(
        (warning) => `${paint('yellow', '!')} ${stripControls(warning)}`,
      ),

      ...reasons.map((reason) => `${paint('red', '✗')} ${stripControls(reason)}`),
      paint('bold', paint(colour, status.toUpperCase())),
    ],
  ];
  return sections
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join('\n'))
    .join('\n\n');
}
