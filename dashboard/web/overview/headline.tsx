// The tiles with the main figures, at the top of the page.
import type { JSX } from 'preact';
import { hasWithheld } from '../../../runner/metrics/samples.ts';
import type { RunView } from '../../../runner/core/view.ts';
import { formatCount, formatMs, formatPercent, plural } from '../../../runner/core/format.ts';
import { isWarmingUp } from '../data/shown.ts';
import { Icon, type Tone } from '../parts/icon.tsx';
import { isSaturated, silentMachines } from './notices.tsx';

interface TileProps {
  id: string;
  label: string;
  value: string;
  note: string;
  tone?: Tone;
}

function Tile({ id, label, value, note, tone }: TileProps): JSX.Element {
  return (
    <div class="tile">
      <dt>{label}</dt>
      <dd class={`value ${tone ?? ''}`}>
        <span data-testid={id}>{value}</span>
        {tone && <Icon tone={tone} />}
      </dd>
      <dd class="note">{note}</dd>
    </div>
  );
}

function users({ finished, users, summary }: RunView): TileProps {
  const peak = formatCount(summary.users.peak);
  return finished
    ? { id: 'users', label: 'Peak users', value: peak, note: 'at one moment' }
    : { id: 'users', label: 'Users now', value: formatCount(users), note: `peak ${peak}` };
}

function visits({ summary: { visits, warmup, failedCalls = [] } }: RunView): TileProps[] {
  const { started, passed, failed, duration } = visits;
  const others = (['dropped', 'interrupted', 'abandoned'] as const)
    .filter((outcome) => visits[outcome] > 0)
    .map((outcome) => `${formatCount(visits[outcome])} ${outcome}`);
  const ended = passed + failed + visits.abandoned;
  const percent = (100 * failed) / ended;
  // One failure in thousands must not read as 0%.
  const share = percent < 1 ? 'under 1%' : formatPercent(percent);
  const calls = failedCalls.reduce((sum, { count }) => sum + count, 0);
  if (calls > 0) others.unshift(`${plural(calls, 'call')} failed`);
  return [
    {
      id: 'started',
      label: 'Visits started',
      value: formatCount(started),
      note: warmup ? `after ${formatCount(warmup.visits)} in the warm-up` : 'in all',
    },
    {
      id: 'passed',
      label: 'Passed',
      value: formatCount(passed),
      note: duration.p50 === null ? 'none finished' : `median visit ${formatMs(duration.p50)}`,
    },
    {
      id: 'failed',
      label: 'Failed',
      value: formatCount(failed),
      note: others.join(', ') || (failed > 0 ? `${share} of those finished` : 'none'),
      tone: failed + calls > 0 ? 'bad' : undefined,
    },
  ];
}

/** The probe that is busiest on average. */
function server({ finished, summary, cpu: now }: RunView): TileProps {
  const [busiest] = Object.entries(summary.probes).sort(
    ([, a], [, b]) => (b.cpu.mean ?? 0) - (a.cpu.mean ?? 0),
  );
  if (!busiest)
    return { id: 'cpu', label: 'Server CPU', value: formatPercent(null), note: 'no probe samples' };
  const [name, { cpu }] = busiest;
  const latest = Object.hasOwn(now, name) ? now[name]! : null;
  return {
    id: 'cpu',
    label: finished ? 'Mean server CPU' : 'Server CPU',
    value: formatPercent(finished ? cpu.mean : latest),
    note: `${name}, peak ${formatPercent(cpu.max)}`,
  };
}

function generator(view: RunView): TileProps {
  const { cpu, cores } = view.summary.generator;
  const tile = { id: 'generator', label: 'Generator' };
  const note = `mean CPU ${formatPercent(cpu.mean)}, ${plural(cores, 'core')}`;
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

export function Headline({ view }: { view: RunView }): JSX.Element {
  return (
    <dl class="card headline">
      {[users(view), ...visits(view), server(view), generator(view)].map((tile) => (
        <Tile key={tile.id} {...tile} />
      ))}
    </dl>
  );
}
