// The ways in which a run that has ended did not do what was asked. They go into its log, so that it keeps its verdict.
import type { Fold } from '../metrics/fold.ts';
import { finishedVisits } from '../metrics/tables.ts';
import type { Scenario } from '../core/plan.ts';
import { SPEC_FILE } from '../core/suite.ts';
import { formatCount, plural } from '../core/format.ts';
import { PROTOCOLS } from '../protocols/index.ts';
import { missedDisruptions } from './answers.ts';
import { stuckInLobby, unusedDeliveries } from './multiplayer.ts';

const MAX_NAMED = 5;

function named(scenarios: Scenario[]): string {
  const names = scenarios.slice(0, MAX_NAMED).map(({ name }) => `"${name}"`);
  return names.join(', ') + (scenarios.length > MAX_NAMED ? ` and ${scenarios.length - MAX_NAMED} more` : '');
}

/** A count over the whole run, the warm-up included. */
function countOf({ totals, warmup }: Fold, metric: string, { name: scenario }: Scenario): number {
  return totals.count(metric, { scenario }) + warmup.count(metric, { scenario });
}

function withoutVisits(fold: Fold): string[] {
  const { scenarios } = fold.run.plan;
  const idle = scenarios.filter((scenario) => countOf(fold, 'visit.started', scenario) === 0);
  if (idle.length === 0 || idle.length === scenarios.length) return [];
  return [`No visit was made of ${named(idle)}. Send more visits, or name the scenarios to run.`];
}

/** A visit that has done its work and only holds its connection loses nothing by being cut off. */
function cutOff({ totals, run }: Fold, { name: scenario, background }: Scenario): string[] {
  const count = (metric: string, detail?: string): number => totals.count(metric, { scenario, detail });
  const finished = finishedVisits(totals, { scenario });
  const cut = count('visit.interrupted') - count('visit.resting', 'last') - count('visit.released');
  const isHeld = finished === 0 && 2 * count('visit.resting', 'long') > cut;
  if (run.plan.graceMs === null || background || isHeld || 2 * cut <= count('visit.started')) return [];
  return [
    `--grace cut off ${formatCount(cut)} of the ${plural(count('visit.started'), 'visit')} of "${scenario}", so most of its journey was not tested. Lengthen --grace or the load.`,
  ];
}

function missedTheApp(fold: Fold): string[] {
  const { scenarios, url } = fold.run.plan;
  const { origin, pathname } = new URL(url);
  const count = (metric: string, some: Scenario[]): number =>
    some.reduce((sum, one) => sum + countOf(fold, metric, one), 0);
  // A suite may have tests that need no server.
  const tests = scenarios.filter(({ journey }) => SPEC_FILE.test(journey));
  const silent = scenarios.filter(
    (scenario) =>
      // A writer may reach the app through its database, or through another server.
      count('delivery.sent', [scenario]) === 0 &&
      count('visit.passed', [scenario]) + count('visit.abandoned', [scenario]) >
        count('visit.skipped', [scenario]) &&
      count('visit.reachedSite', tests.includes(scenario) ? tests : [scenario]) === 0,
  );
  const toPath = `a path that begins with "/" leaves it out. Write page.goto('') for the URL itself`;
  if (count('http.warnings', silent) > 0)
    return [
      `${named(silent)} got no page from ${origin}, and the warnings name the requests that failed. Correct --url, or give the app's credentials.` +
        (pathname === '/' ? '' : ` As for ${pathname}, ${toPath}.`),
    ];
  if (silent.length > 0)
    return [
      `${named(silent)} sent nothing to ${origin}. Open the app by a relative URL, such as page.goto('./'), or correct --url.`,
    ];
  if (count('visit.reachedSite', scenarios) === 0 || count('visit.reachedPath', scenarios) > 0) return [];
  return [`No visit went to ${pathname}, which the run's URL names: ${toPath}, or give --url ${origin}.`];
}

export function shortfallsOf(fold: Fold): string[] {
  const { scenarios, isWindowed, sendsAllNotes } = fold.run.plan;
  // A level of a capacity search is a stretch of time, which cuts visits off by design.
  const ofLoad = isWindowed
    ? []
    : [
        ...withoutVisits(fold),
        ...scenarios.flatMap((scenario) => cutOff(fold, scenario)),
        ...stuckInLobby(fold).map((cause) => `${cause} Lengthen --grace, to see whether they get through.`),
      ];
  const ofProtocols = PROTOCOLS.flatMap((protocol) => protocol.shortfalls?.(fold.totals) ?? []);
  // `busload try` and the recorder run one journey, without its senders or receivers.
  const ofDeliveries = sendsAllNotes ? [] : unusedDeliveries(fold);
  return [...ofLoad, ...missedTheApp(fold), ...missedDisruptions(fold), ...ofDeliveries, ...ofProtocols];
}
