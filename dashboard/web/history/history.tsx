// The pages of `busload dashboard`.
import type { JSX } from 'preact';
import { useEffect, useMemo } from 'preact/hooks';
import type { Study } from '../../../runner/core/study.ts';
import type { RunView } from '../../../runner/core/view.ts';
import { type AsyncResult, linkTo, useAsync, useUrlState } from '../data/hooks.ts';
import { ask, serverSource, type Source } from '../data/source.ts';
import { type Link, Waiting } from '../parts/shell.tsx';
import { RunPage } from '../run/run-page.tsx';
import { STUDY_NAMES, StudyPage } from '../study/study.tsx';
import { KeptPlace } from './kept.tsx';
import { RunList, TrendLink } from './list.tsx';
import { Overlay } from './overlay.tsx';
import { TrendPage } from './trend.tsx';

export interface Stored {
  id: string;
  view: RunView;
  source: Source;
}

const TO_LIST: Link[] = [{ label: 'All runs', href: linkTo({}) }];

/** The way back from a run, whose id in a study is `STUDY/runs/NAME`. */
function backFrom(id: string, kind: Study['kind'] | undefined): Link[] {
  const study = /^(.+)\/runs\/[^/]+$/.exec(id)?.[1];
  return kind && study ? [...TO_LIST, { label: STUDY_NAMES[kind], href: linkTo({ study }) }] : TO_LIST;
}

function useStored(id: string): AsyncResult<Stored> {
  const source = useMemo(() => serverSource(id), [id]);
  useEffect(() => scrollTo(0, 0), [id]);
  return useAsync(async () => ({ id, source, view: await ask('view', { run: id }) }), [id]);
}

function StoredRun({ id }: { id: string }): JSX.Element {
  const { value, error } = useStored(id);
  return value ? (
    <RunPage view={value.view} source={value.source} back={backFrom(id, value.view.study?.kind)}>
      {!value.view.study && <TrendLink />}
    </RunPage>
  ) : (
    <Waiting text="Opening the run…" error={error} back={TO_LIST} />
  );
}

function StoredPair({ ids }: { ids: [string, string] }): JSX.Element {
  const baseline = useStored(ids[0]);
  const candidate = useStored(ids[1]);
  if (baseline.value && candidate.value)
    return <Overlay baseline={baseline.value} candidate={candidate.value} back={TO_LIST} />;
  return <Waiting text="Opening the runs…" error={baseline.error ?? candidate.error} back={TO_LIST} />;
}

function StoredStudy({ id }: { id: string }): JSX.Element {
  const { value, error } = useAsync(() => ask('study', { run: id }), [id]);
  const hrefOf = (folder: string, isStudy: boolean): string =>
    linkTo({ [isStudy ? 'study' : 'run']: `${id}/${folder}` });
  return value ? (
    <KeptPlace page={`study ${id}`}>
      <StudyPage study={value} hrefOf={hrefOf} back={TO_LIST} />
    </KeptPlace>
  ) : (
    <Waiting text="Opening…" error={error} back={TO_LIST} />
  );
}

function StoredTrend(): JSX.Element {
  const { value, error } = useAsync(() => Promise.all([ask('trend'), ask('runs')]), []);
  if (!value) return <Waiting text="Reading the runs…" error={error} back={TO_LIST} />;
  const [trend, { folder, runs }] = value;
  return (
    <KeptPlace page={`trend ${folder}`}>
      <TrendPage trend={trend} folder={folder} openable={new Set(runs.map(({ id }) => id))} back={TO_LIST} />
    </KeptPlace>
  );
}

function StoredList(): JSX.Element {
  const { value, error } = useAsync(() => ask('runs'), []);
  if (!value) return <Waiting text="Looking for runs…" error={error} />;
  return (
    <KeptPlace page={`runs ${value.folder}`}>
      <RunList {...value} />
    </KeptPlace>
  );
}

export function History(): JSX.Element {
  const place = useUrlState();
  const [run, study, baseline, candidate] = ['run', 'study', 'baseline', 'candidate'].map((name) =>
    place.get(name),
  );
  if (place.has('trend')) return <StoredTrend />;
  if (run) return <StoredRun key={run} id={run} />;
  if (study) return <StoredStudy key={study} id={study} />;
  return baseline && candidate ? (
    <StoredPair key={JSON.stringify([baseline, candidate])} ids={[baseline, candidate]} />
  ) : (
    <StoredList />
  );
}
