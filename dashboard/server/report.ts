import type { Study } from '../../runner/core/study.ts';
import type { Archive } from '../../runner/core/view.ts';
import { renderPage } from './page.ts';

/** The dashboard as one file, which opens from disk and makes no request. */
export function renderReport(archive: Archive): string {
  return renderPage({ mode: 'report', archive }).html;
}

export function renderStudyReport(study: Study): string {
  return renderPage({ mode: 'study', study }).html;
}
