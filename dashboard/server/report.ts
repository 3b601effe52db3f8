import type { Archive, RunView } from '../../runner/model/view.ts';
import { renderPage } from './page.ts';

/** The dashboard as one file, which opens from disk and makes no request. */
export function renderReport(run: Archive | RunView): string {
  return renderPage('view' in run ? run.view : run).html;
}
