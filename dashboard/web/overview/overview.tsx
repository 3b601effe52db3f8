// The first screen: the verdict and the timeline, and beside them the controls, the figures and what failed.
import type { JSX } from 'preact';
import type { ControlAccess } from '../../protocol.ts';
import { Controls } from '../controls/controls.tsx';
import { useRun } from '../data/shown.ts';
import { Marks, Timeline } from '../timeline/timeline.tsx';
import { LatestFailures } from './failures.tsx';
import { Figures } from './figures.tsx';
import { Notices, Warnings } from './notices.tsx';
import { StillOpen } from './still-open.tsx';
import { Thresholds } from './thresholds.tsx';
import { Verdict } from './verdict.tsx';

interface OverviewProps {
  control: ControlAccess;
  lost: boolean;
  rangeError: string | undefined;
}

export function Overview({ control, lost, rangeError }: OverviewProps): JSX.Element {
  const { view } = useRun();
  const isEmpty = view.finished && view.summary.visits.started + view.warmup.visits.started === 0;
  return (
    <div class="overview">
      <div class={`story ${isEmpty ? '' : 'charted'}`}>
        <Verdict />
        {!isEmpty && <Timeline />}
      </div>
      {/* The controls come first, where nothing that the run does can move them under the pointer. */}
      <div class="rail">
        {control !== 'none' && <Controls isLocked={control === 'locked'} />}
        <Figures view={view} />
        <Notices lost={lost} rangeError={rangeError} />
        <LatestFailures />
        <Thresholds />
        <StillOpen />
        <Warnings />
        <Marks />
      </div>
    </div>
  );
}
