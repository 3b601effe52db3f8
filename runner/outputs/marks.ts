// The moments that the timeline flags: changes of stage, actions, disruptions and faults.
import { type Action, steeredLoad } from '../core/control.ts';
import { describeDisruption } from '../core/disruptions.ts';
import { formatCount, formatDuration, formatRate, plural } from '../core/format.ts';
import type { Mark } from '../core/view.ts';
import type { Fold } from '../metrics/fold.ts';
import { steady } from './planned-load.ts';

const MAX_STAGE_MARKS = 40;

function describeAction(action: Action): string {
  switch (action.kind) {
    case 'users':
      return `Set to ${plural(action.users, 'user')}`;
    case 'rate':
      return `Set to ${formatRate(action.perSecond)}`;
    case 'burst':
      return `Extra burst of ${formatCount(action.people)} over ${formatDuration(action.overMs)}`;
    case 'note':
      return action.text;
    default:
      return { pause: 'Paused', resume: 'Resumed', stop: 'Stopped' }[action.kind];
  }
}

function stageMarks({ run: { plan }, controls }: Fold): Mark[] {
  const steeredAtMs = controls.find(({ action }) => action.kind === 'users' || action.kind === 'rate')?.atMs;
  return plan.loads.flatMap(({ shape, startMs, durationMs }, index) => {
    if (!('stages' in shape)) return [];
    // A level set from the dashboard replaces the remaining stages.
    const untilMs = Math.min(
      startMs + (durationMs ?? Infinity),
      (index === steeredLoad(plan) ? steeredAtMs : undefined) ?? Infinity,
    );
    const scenarioPrefix =
      plan.loads.length > 1 ? `${plan.scenarios.find(({ load }) => load === index)?.name}: ` : '';
    const last = shape.stages.at(-1);
    // This marks the level that holds after a last ramp or jump.
    const finalHold = last && (last.from !== last.to || last.durationMs === 0) ? [steady(last.to, 1)] : [];
    let nextMs = startMs;
    return [...shape.stages, ...finalHold].flatMap((stage): Mark[] => {
      const atMs = nextMs;
      nextMs += stage.durationMs;
      if (atMs === 0 || atMs >= untilMs || stage.durationMs === 0) return [];
      const level = shape.kind === 'users' ? plural(stage.to, 'user') : formatRate(stage.to);
      const text = stage.from === stage.to ? `Hold ${level}` : `Ramp to ${level}`;
      return [{ second: atMs / 1000, kind: 'stage', text: scenarioPrefix + text }];
    });
  });
}

export function marksOf(fold: Fold): Mark[] {
  const stages = stageMarks(fold);
  const actions = fold.controls.map(({ atMs, action }): Mark => ({
    second: atMs / 1000,
    kind: action.kind === 'note' ? 'note' : 'action',
    text: describeAction(action),
  }));
  const disruptions = fold.disruptions.all.map((one): Mark => ({
    second: one.atMs / 1000,
    kind: 'disruption',
    text: describeDisruption(one),
  }));
  // Too many stage marks would cover the charts. The planned curve still shows every stage.
  return [
    ...(stages.length > MAX_STAGE_MARKS ? [] : stages),
    ...actions,
    ...disruptions,
    ...fold.faults,
  ].sort((a, b) => a.second - b.second);
}
