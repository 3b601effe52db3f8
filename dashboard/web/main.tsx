// The page's entry point: a live run, the history, or a report that carries its own data.
import { type JSX, render } from 'preact';
import type { Archive } from '../../runner/core/view.ts';
import { type ControlAccess, type Start, START_ID } from '../protocol.ts';
import { type LiveState, watchRun } from './data/live.ts';
import { archiveSource } from './data/source.ts';
import { History } from './history/history.tsx';
import { Waiting } from './parts/shell.tsx';
import { RunPage } from './run/run-page.tsx';
import { STUDY_NAMES, StudyPage } from './study/study.tsx';
import './styles/base.css';
import './styles/shell.css';
import './styles/overview.css';
import './styles/controls.css';
import './styles/charts.css';
import './styles/timeline.css';
import './styles/tables.css';
import './styles/evidence.css';
import './styles/trend.css';
import './styles/print.css';

function show(page: JSX.Element): void {
  render(page, document.getElementById('app')!);
}

function follow(control: ControlAccess): void {
  let latest: LiveState;
  // This page often shares a machine with the generator, so it draws nothing that nobody sees.
  const showIfVisible = (): void => {
    const { view, source, lost } = latest;
    if (document.hidden) return;
    if (view) show(<RunPage view={view} source={source} lost={lost} control={control} />);
    else show(<Waiting text={lost ? 'busload does not answer. Trying again…' : 'Connecting to busload…'} />);
  };
  watchRun((state) => {
    latest = state;
    showIfVisible();
  });
  document.addEventListener('visibilitychange', showIfVisible);
}

function reportOf(folder: string): string {
  return `./${folder.split('/').map(encodeURIComponent).join('/')}/report.html`;
}

function showReport(archive: Archive): void {
  const { study } = archive.view;
  const back = study && [{ label: STUDY_NAMES[study.kind], href: '../../report.html' }];
  show(<RunPage view={archive.view} source={archiveSource(archive)} back={back} />);
}

const start = JSON.parse(document.getElementById(START_ID)!.textContent) as Start;
if (start.mode === 'live') follow(start.control);
else if (start.mode === 'history') show(<History />);
else if (start.mode === 'study') show(<StudyPage study={start.study} hrefOf={reportOf} />);
else showReport(start.archive);
