import { Command } from 'commander';
import { readSettings, type Flags } from '../config/flags.ts';
import { withInspection } from '../config/journeys.ts';
import { SPEC_FILE } from '../core/suite.ts';
import { resolveSchedule } from '../config/schedule.ts';
import type { Settings } from '../config/settings.ts';
import * as busload from '../index.ts';
import type { Schedule } from '../core/plan.ts';
import { drawChart } from '../outputs/chart.ts';
import { formatCount, formatDuration } from '../core/format.ts';
import { describeLoads } from '../outputs/loads.ts';
import { stripControls } from '../outputs/text.ts';
import { arrivals } from '../schedule/arrivals.ts';
import { ASSUMED_VISIT_MS, demand, peakOf, type Curve } from '../schedule/demand.ts';
import { parseDuration } from '../core/duration.ts';
import { extents, isOpen, plannedEndMs } from '../schedule/loads.ts';
import { addRunFlags, duration, flag } from './flags.ts';
import { printJson } from './terminal/stdio.ts';
import { inspectJourneys } from '../single-run/inspect.ts';

const COLUMNS = 60;

function allArrivals({ loads, seed }: Schedule): number[] | undefined {
  if (!loads.some(isOpen)) return undefined;
  return loads
    .flatMap((load, index) =>
      isOpen(load) ? Array.from(arrivals(load, seed, index), ({ atMs }) => atMs) : [],
    )
    .sort((a, b) => a - b);
}

function usersChart(curve: Curve, spanMs: number, title: string): string {
  let next = 0;
  let level = 0;
  const columns = Array.from({ length: COLUMNS }, (_, column) => {
    const fromMs = (column * spanMs) / COLUMNS;
    const toMs = ((column + 1) * spanMs) / COLUMNS;
    let peak = level;
    for (let change = curve[next]; change && change.atMs < toMs; change = curve[++next]) {
      level = change.users;
      peak = change.atMs <= fromMs ? level : Math.max(peak, level);
    }
    return peak;
  });
  return drawChart(title, columns, spanMs);
}

function arrivalsChart(times: number[], spanMs: number): string {
  const columns = Array<number>(COLUMNS).fill(0);
  for (const atMs of times) {
    const column = Math.min(COLUMNS - 1, Math.floor((atMs * COLUMNS) / spanMs));
    columns[column] = (columns[column] ?? 0) + 1;
  }
  return drawChart(`Arrivals in each ${formatDuration(spanMs / COLUMNS)}`, columns, spanMs);
}

/** A Playwright file's number of tests can change the plan, so those files are loaded. */
async function withTests(settings: Settings): Promise<Settings> {
  if (!settings.entries.some(({ journey }) => SPEC_FILE.test(journey))) return settings;
  const print = (line: string): void => console.error(stripControls(line));
  const { signal } = new AbortController();
  return withInspection(settings, await inspectJourneys(settings, { print, signal }));
}

async function plan(journeys: string[], flags: Flags & { visitLength?: string }): Promise<void> {
  const settings = await readSettings(journeys, flags, busload);
  const { schedule, warnings } = await resolveSchedule(await withTests(settings));
  for (const warning of warnings) console.error(`! ${stripControls(warning)}`);
  const visitMs = parseDuration(flags.visitLength ?? ASSUMED_VISIT_MS, '--visit-length');
  const all = extents(schedule);
  const visits = all.some((one) => one.visits === null)
    ? null
    : all.reduce((sum, one) => sum + (one.visits ?? 0), 0);
  const times = allArrivals(schedule);
  const curve = demand(schedule, visitMs);
  const endMs = plannedEndMs(all);
  const peakUsers = peakOf(curve);
  if (settings.json) {
    const users = times ? undefined : curve.map(({ atMs, users }) => ({ at: Math.round(atMs), users }));
    printJson({ seed: schedule.seed, visits, duration: endMs, peakUsers, arrivals: times, users });
    return;
  }

  const spanMs = Math.max(1000, endMs ?? 0, curve.at(-1)?.atMs ?? 0) * (endMs === null ? 1.25 : 1);
  const assuming = `if a visit takes ${formatDuration(visitMs)} (--visit-length)`;
  const userMs = curve.reduce(
    (sum, { atMs, users }, index) => sum + users * ((curve[index + 1]?.atMs ?? spanMs) - atMs),
    0,
  );
  const paceMs = Math.max(...schedule.loads.map(({ shape }) => (shape.kind === 'users' ? shape.paceMs : 0)));
  const most = schedule.loads.reduce((sum, load) => sum + (load.visits ?? Infinity), 0);
  const estimate = Math.min(most, Math.max(peakUsers, Math.round(userMs / Math.max(visitMs, paceMs, 1))));
  const sections = [
    stripControls(`${describeLoads(schedule)}; seed ${schedule.seed}`),
    times && arrivalsChart(times, Math.max(1000, endMs ?? times.at(-1) ?? 0)),
    usersChart(curve, spanMs, 'Users at once'),
    `Visits: ${visits === null ? `about ${formatCount(estimate)}, ${assuming}` : formatCount(visits)}\n` +
      `Peak: ${formatCount(peakUsers)} at once${times ? `, ${assuming}` : ''}`,
  ];
  console.log(sections.filter(Boolean).join('\n\n'));
}

export function planCommand(): Command {
  const command = new Command('plan')
    .description('draw the schedule that "run" would follow, with no traffic; it takes the same flags')
    .argument('[journey...]', "journey files, or scenarios' names from the config")
    .addOption(flag('--url <url>', 'the app; not contacted'))
    .addOption(
      flag('--visit-length <time>', 'how long a visit takes, for the expected peak (default: 1m)', duration),
    )
    .addHelpText('after', '\nExample:\n  busload plan --burst 200 --duration 10m --visit-length 3m')
    .action(plan);
  return addRunFlags(command);
}
