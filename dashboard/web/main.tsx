import { render } from 'preact';
import type { RunView } from '../../runner/model/view.ts';
import { REPORT_DATA_ID } from '../protocol.ts';
import { App } from './app.tsx';
import { type PageState, watchRun } from './live.ts';
import './styles/base.css';
import './styles/overview.css';
import './styles/timeline.css';
import './styles/tables.css';

function show(state: PageState): void {
  render(<App {...state} />, document.getElementById('app')!);
}

const report = document.getElementById(REPORT_DATA_ID);
if (report) {
  show({ view: JSON.parse(report.textContent) as RunView, lost: false });
} else {
  let latest: PageState = { view: undefined, lost: false };
  // This page often shares a machine with the generator, so it draws nothing that nobody sees.
  const showIfVisible = (): void => {
    if (!document.hidden) show(latest);
  };
  document.addEventListener('visibilitychange', showIfVisible);
  showIfVisible();
  watchRun((state) => {
    latest = state;
    showIfVisible();
  });
}
