// The tiles with the main figures, at the top of the page.
import type { JSX } from 'preact';
import { hasWithheld } from '../../../runner/metrics/samples.ts';
import type { RunView } from '../../../runner/core/view.ts';
import { formatCount, formatMs, formatPercent, plural } from '../../../runner/core/format.ts';
import { sumOf } from '../../../runner/core/numbers.ts';
import type { FailedCalls, VisitsSummary } from '../../../runner/core/summary.ts';
import { Icon, type Tone } from '../parts/icon.tsx';
import { isSaturated, isWarmingUp, silentMachines } from './standing.ts';

interface TileProps {
  id: string;
  label: string;
  value: string;
  /** A second, smaller figure. */
  extra?: string;
  note: string;
  tone?: Tone;
}

function Tile({ id, label, value, extra, note, tone }: TileProps): JSX.Element {
  return (
    <div class="tile">
      <dt>{label}</dt>
      <dd class={`value ${tone ?? ''}`}>
        <span data-testid={id}>{value}</span>
        {extra && <small>{extra}</small>}
        {tone && <Icon tone={tone} />}
      </dd>
      <dd class="note" data-testid={`${id}-note`}>
        {note}
      </dd>
    </div>
  );
}

function users(view: RunView): TileProps {
  const { finished, users, summary } = view;
  const peak = formatCount(summary.users.peak);
  return finished
    ? { id: 'users', label: 'Peak users', value: peak, note: 'at one moment' }
    : {
        id: 'users',
        label: 'Users now',
        value: formatCount(users),
        note: isWarmingUp(view) ? '' : `peak ${peak}`,
      };
}

function callsOf(failedCalls: FailedCalls[] = []): number {
  return sumOf(failedCalls, ({ count }) => count);
}

/** A note for when no visit failed but calls did, which a bare zero would hide. */
function besideNone(failed: number, calls: number): string | undefined {
  return failed === 0 && calls > 0 ? `+${plural(calls, 'call')}` : undefined;
}

function describeFailed(visits: VisitsSummary, calls: number): string[] {
  const others = (['dropped', 'interrupted', 'abandoned'] as const)
    .filter((outcome) => visits[outcome] > 0)
    .map((outcome) => `${formatCount(visits[outcome])} ${outcome}`);
  if (calls > 0) others.unshift(`${plural(calls, 'call')} failed`);
  if (others.length > 0 || visits.failed === 0) return others;
  const percent = (100 * visits.failed) / (visits.passed + visits.failed);
  // One failure in thousands must not read as 0%.
  return [`${percent < 1 ? 'under 1%' : formatPercent(percent)} of finished`];
}

/** The warm-up's visits have the tiles until the first that counts has begun. */
function warmupVisits({ visits, failedCalls }: RunView['warmup']): TileProps[] {
  const note = 'in the warm-up';
  const calls = callsOf(failedCalls);
  return [
    { id: 'started', label: 'Visits started', value: formatCount(visits.started), note },
    { id: 'passed', label: 'Passed', value: formatCount(visits.passed), note },
    {
      id: 'failed',
      label: 'Failed',
      value: formatCount(visits.failed),
      extra: besideNone(visits.failed, calls),
      note,
      tone: visits.failed + calls > 0 ? 'bad' : undefined,
    },
  ];
}

function visits({ finished, summary, warmup, medianPassedMs }: RunView): TileProps[] {
  const { started, passed, failed } = summary.visits;
  if (!finished && started === 0 && warmup.visits.started > 0) return warmupVisits(warmup);
  const calls = callsOf(summary.failedCalls);
  const early = warmup.visits.failed;
  const notes = [
    ...describeFailed(summary.visits, calls),
    ...(early > 0 ? [`+${formatCount(early)} in the warm-up`] : []),
  ];
  const earlyTone = early > 0 ? 'warn' : undefined;
  return [
    {
      id: 'started',
      label: 'Visits started',
      value: formatCount(started),
      note: summary.warmup ? `+${formatCount(warmup.visits.started)} in the warm-up` : 'in all',
    },
    {
      id: 'passed',
      label: 'Passed',
      value: formatCount(passed),
      note: medianPassedMs === null ? '' : `median ${formatMs(medianPassedMs)}`,
    },
    {
      id: 'failed',
      label: 'Failed',
      value: formatCount(failed),
      extra: besideNone(failed, calls) ?? (early > 0 ? `+${formatCount(early)}` : undefined),
      note: notes.join(', '),
      tone: failed + calls > 0 ? 'bad' : earlyTone,
    },
  ];
}

/** The probe that is busiest on average. */
function server({ finished, summary, cpu: now }: RunView): TileProps {
  const [busiest] = Object.entries(summary.probes).sort(
    ([, a], [, b]) => (b.cpu.mean ?? 0) - (a.cpu.mean ?? 0),
  );
  if (!busiest) return { id: 'cpu', label: 'Server CPU', value: formatPercent(null), note: 'add a --probe' };
  const [name, { cpu }] = busiest;
  const latest = Object.hasOwn(now, name) ? now[name]! : null;
  return {
    id: 'cpu',
    label: finished ? 'Mean server CPU' : 'Server CPU',
    value: formatPercent(finished ? cpu.mean : latest),
    note: cpu.max === null ? name : `${name}, peak ${formatPercent(cpu.max)}`,
  };
}

function generator(view: RunView): TileProps {
  const { cpu, cores } = view.summary.generator;
  const tile = { id: 'generator', label: 'Generator' };
  const note = `CPU ${formatPercent(cpu.mean)}, ${plural(cores, 'core')}`;
  if (view.losses.length + silentMachines(view).length > 0)
    return { ...tile, note: 'part of the load is missing', value: 'Faulty', tone: 'warn' };
  if (isSaturated(view)) return { ...tile, note, value: 'Saturated', tone: 'warn' };
  if (cpu.mean === null)
    return {
      ...tile,
      note: isWarmingUp(view) ? 'after the warm-up' : 'no samples',
      value: formatPercent(null),
    };
  const timings = Object.values(view.summary.steps).map(({ response }) => response);
  if ([...timings, ...Object.values(view.summary.vitals)].some(hasWithheld))
    return { ...tile, note: 'some times are withheld', value: 'Busy', tone: 'warn' };
  return { ...tile, note, value: 'Healthy', tone: 'good' };
}

export function Figures({ view }: { view: RunView }): JSX.Element {
  return (
    <dl class="figures">
      {[...visits(view), users(view), server(view), generator(view)].map((tile) => (
        <Tile key={tile.id} {...tile} />
      ))}
    </dl>
  );
}
