// Probes and profiles at the terminal.
import type { ShareChange, ProbeSummary, ProfileDifference, ProfileSummary } from '../core/probes.ts';
import { formatBytes, formatCount, formatMs, formatPercent, plural } from '../core/format.ts';
import { clip, stripControls } from './text.ts';

const WIDTH = 88;
const MAX_SHOWN = { processes: 4, owners: 4, functions: 3 };
/** The least change of a function that is shown, in percentage points. Less is within a short profile's noise. */
const MIN_CHANGE = 3;
/** Under this share of the run sampled, the gaps are mentioned. A run's last moments may always lack a sample. */
const FULL_COVERAGE = 0.9;

type Part = string | false | undefined;

const share = (fraction: number): string => formatPercent(100 * fraction);
const name = (text: string): string => clip(stripControls(text), 40);

/** Joins parts into as few lines as hold them. */
function flowed(parts: Part[]): string[] {
  const lines: string[] = [];
  for (const part of parts.filter((one) => typeof one === 'string')) {
    const last = lines.at(-1);
    if (last !== undefined && last.length + part.length + 2 <= WIDTH)
      lines[lines.length - 1] = `${last}; ${part}`;
    else lines.push(part);
  }
  return lines;
}

function figures(probe: ProbeSummary): Part[] {
  const { cpu, cpuMsPerVisit, memory, coverage = 1, limit, host, files, loopDelay, gc, mongo } = probe;
  const busy = probe.processes?.filter((one) => one.cpu.mean >= 1) ?? [];
  const { max: open = 0, limit: mostOpen = Infinity } = files ?? {};
  return [
    cpu.mean !== null &&
      `CPU ${formatPercent(cpu.mean)} mean, ${formatPercent(cpu.max)} max, ${formatMs(cpuMsPerVisit)} a visit`,
    memory.max !== null &&
      `memory ${formatBytes(memory.max)}${memory.perSession === undefined ? '' : `, ${formatBytes(memory.perSession)} a session`}`,
    (cpu.mean !== null || memory.max !== null || probe.series !== undefined) &&
      coverage < FULL_COVERAGE &&
      `sampled for ${coverage === 0 ? 'under 1%' : share(coverage)} of the run`,
    busy.length > 1 &&
      `busiest processes ${busy
        .slice(0, MAX_SHOWN.processes)
        .map((one) => `${name(one.name)} ${formatPercent(one.cpu.mean)}`)
        .join(', ')}`,
    limit &&
      `limit ${share(limit.cores)}${limit.throttled ? `, throttled ${share(limit.throttled.mean)} of the time` : ''}`,
    host?.busy &&
      host.cores !== undefined &&
      `host ${share(host.busy.mean)} busy of ${plural(host.cores, 'core')}`,
    host?.steal && host.steal.mean >= 0.05 && `steal ${share(host.steal.mean)}`,
    open >= mostOpen / 2 && `${formatCount(open)} of ${formatCount(mostOpen)} files open`,
    loopDelay && `event loop up to ${formatMs(loopDelay.max)} late`,
    gc && `GC ${share(gc.share)} of the time`,
    mongo &&
      `${formatCount(mongo.operationsPerSecond.mean)} operations a second, ${plural(mongo.connections.max, 'connection')}`,
    mongo?.queued && `up to ${formatCount(mongo.queued.max)} queued`,
    mongo?.oplogPerSecond && `oplog ${formatCount(mongo.oplogPerSecond.mean)} a second`,
    ...Object.entries(probe.series ?? {}).map(
      ([series, { mean, max }]) =>
        `${name(series)} ${Number(mean.toPrecision(3))} mean, ${Number(max.toPrecision(6))} max`,
    ),
  ];
}

function ownersLine({ users, owners, busyMs }: ProfileSummary): string {
  const largest = owners
    .slice(0, MAX_SHOWN.owners)
    .map((owner) => `${name(owner.name)} ${share(owner.ms / busyMs)}`);
  return `profile at ${plural(Math.round(users), 'user')}: ${largest.join(', ') || 'idle'}`;
}

/** The functions that grew most, and then those that shrank most, a line each. */
export function differenceLines({ functions }: ProfileDifference): string[] {
  const points = (change: ShareChange): string =>
    `${change.before.toFixed(1)}% → ${change.after.toFixed(1)}% of the time`;
  const lines = (verb: string, changed: ProfileDifference['functions']): string[] =>
    changed
      .slice(0, MAX_SHOWN.functions)
      .map((one) => `${verb} ${points(one)}: ${name(one.name)} (${name(one.location || one.owner.name)})`);
  return [
    ...lines(
      'grew',
      functions.filter(({ before, after }) => after - before >= MIN_CHANGE),
    ),
    ...lines('shrank', functions.filter(({ before, after }) => before - after >= MIN_CHANGE).reverse()),
  ];
}

/** A probe's name stands on the first of its rows, and the others have an empty label. */
export function probeRows(probes: Record<string, ProbeSummary>): [label: string, text: string][] {
  return Object.entries(probes).flatMap(([label, probe]) => {
    const { peak, difference } = probe.profiles ?? {};
    const lines = [
      ...flowed(figures(probe)),
      ...(peak ? [ownersLine(peak)] : []),
      ...(difference ? differenceLines(difference) : []),
    ];
    return (lines.length > 0 ? lines : ['no samples: the run was too short, or the probe was lost']).map(
      (line, index): [string, string] => [index === 0 ? clip(stripControls(label), 9) : '', line],
    );
  });
}
