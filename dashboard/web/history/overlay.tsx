// Two stored runs, one over the other.
import type { JSX } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { downsample } from '../../../runner/metrics/chart-points.ts';
import type { Range, TimeLineKind } from '../../../runner/core/view.ts';
import { LegendItem } from '../charts/legend.tsx';
import { timeScale } from '../charts/scale.ts';
import { linkTo, linkWith, useAsync, useRange } from '../data/hooks.ts';
import { endOf } from '../data/shown.ts';
import { ask } from '../data/source.ts';
import { ComparisonTable } from '../details/comparison.tsx';
import { Block, RangeContext } from '../parts/block.tsx';
import { Badge } from '../parts/icon.tsx';
import { Menu } from '../parts/inputs.tsx';
import { type Link, PageHeader, Sections } from '../parts/shell.tsx';
import { formatDate, STATUSES } from '../parts/words.ts';
import { namesOf, toBuckets, widthOf } from '../timeline/lines.ts';
import { ChosenRange, RangeForm } from '../timeline/range.tsx';
import { describeAt, StackedChart } from '../timeline/stacked-chart.tsx';
import { NAMED_CALL_KINDS } from '../../../runner/metrics/registry.ts';
import { Stack } from '../timeline/stack.tsx';
import { bandsOf, describeBuckets, Key, MAX_BUCKETS, useChoices } from '../timeline/timeline.tsx';
import type { Stored } from './history.tsx';
import { LINES, overlayPanels } from './overlay-panels.ts';
import { SideBySide } from './side-by-side.tsx';

export interface Pair {
  baseline: Stored;
  candidate: Stored;
}

const TIMED: [TimeLineKind, string][] = [
  ['step', 'Step'],
  ['background', 'Background step'],
  ...NAMED_CALL_KINDS.map(({ noun, title }): [TimeLineKind, string] => [noun, title]),
];

function Side({ name, run: { id, view }, side }: { name: string; run: Stored; side: number }): JSX.Element {
  const [word, tone] = STATUSES[view.summary.status];
  return (
    <div class="side-of">
      <div class="legend">
        <LegendItem name={name} seriesStyle={LINES[side]!} />
      </div>
      <a href={linkTo({ run: id })}>{id}</a>
      <Badge tone={tone}>{word}</Badge>
      <p class="note">
        {view.title}: {view.load} · {formatDate(view.summary.startedAt)}{' '}
        {view.gitCommit && <code>{view.gitCommit.slice(0, 7)}</code>}
      </p>
    </div>
  );
}

function Charts({
  baseline,
  candidate,
  range,
  end,
}: Pair & { range: Range | undefined; end: number }): JSX.Element {
  const choose = useChoices();
  const [chosen, setChosen] = useState('0');
  const { x, stops, panels, lines, bands } = useMemo(() => {
    const views = [baseline.view, candidate.view];
    const own = views.map(({ timeline }) => toBuckets(timeline, range, MAX_BUCKETS));
    // Peaks of longer points are higher, so both runs get the same.
    const width = widthOf(own.flat());
    const sides = own.map((buckets) => downsample(buckets, width));
    const all = views.flatMap(({ timeline }) => timeline);
    const lines = [
      { kind: 'all' as TimeLineKind, name: 'steps', title: 'All steps' },
      ...TIMED.flatMap(([kind, word]) =>
        namesOf(all, kind).map((name) => ({ kind, name, title: `${word} ${name}` })),
      ),
    ];
    return {
      x: timeScale(range?.from ?? 0, range?.to ?? Math.max(1, end)),
      stops: sides.toSorted((a, b) => b.length - a.length)[0]!,
      lines,
      panels: overlayPanels(sides, lines[Number(chosen)]!, choose),
      bands: views
        .flatMap((view, side) => bandsOf(view, sides[side]!))
        .filter(({ kind }) => kind === 'saturated'),
    };
  }, [baseline, candidate, range?.from, range?.to, chosen, choose]);
  const menu = (
    <Menu
      label="Times of"
      options={lines.map(({ title }, index) => [String(index), title])}
      value={chosen}
      onChange={setChosen}
    />
  );
  return (
    <Block
      title="Timeline"
      note={describeBuckets(stops)}
      tools={[<Key bands={bands} />, menu, <RangeForm range={range} endSecond={end} />]}
      class="charts"
    >
      <Stack
        label="Time cursor"
        describe={(span) => describeAt(panels, span)}
        x={x}
        stops={stops}
        bands={bands}
      >
        {panels.map((panel) => (
          <StackedChart key={panel.id} panel={panel} />
        ))}
      </Stack>
    </Block>
  );
}

function Verdict({ baseline, candidate }: Pair): JSX.Element {
  const { value, error } = useAsync(
    () => ask('comparison', { baseline: baseline.id, candidate: candidate.id }),
    [],
  );
  if (value) return <ComparisonTable comparison={value} />;
  return (
    <Block title="Against the baseline" whole>
      <p class="empty">{error ?? 'Reading both logs…'}</p>
    </Block>
  );
}

export function Overlay({ back, ...pair }: Pair & { back: Link[] }): JSX.Element {
  const { baseline, candidate } = pair;
  const end = Math.max(endOf(baseline.view), endOf(candidate.view));
  const range = useRange(Math.max(baseline.view.snapSeconds, candidate.view.snapSeconds), end);
  const overlay = (
    <>
      <div class="pairs">
        <Side name="Baseline" run={baseline} side={0} />
        <Side name="Candidate" run={candidate} side={1} />
      </div>
      <div class="board">
        <Charts {...pair} range={range} end={end} />
        <SideBySide {...pair} range={range} />
      </div>
    </>
  );
  return (
    <RangeContext.Provider value={range}>
      <main>
        <PageHeader title="Two runs" about={`${candidate.id} against ${baseline.id}`} back={back}>
          <a class="button" href={linkWith({ baseline: candidate.id, candidate: baseline.id })}>
            Swap
          </a>
        </PageHeader>
        <Sections
          tools={range && <ChosenRange range={range} />}
          sections={[
            { name: 'Overlay', isWide: true, content: overlay },
            { name: 'Comparison', content: <Verdict {...pair} /> },
          ]}
        />
      </main>
    </RangeContext.Provider>
  );
}
