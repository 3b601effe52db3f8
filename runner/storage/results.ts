import type { Summary } from '../model/summary.ts';
import type { Archive, RunFeed } from '../model/view.ts';
import { writeResults } from './folder.ts';

/** Writes everything that is made from a run's log. */
export function storeResults(
  folder: string,
  feed: RunFeed,
  renderReport: (archive: Archive) => string,
): Summary {
  const view = feed.view();
  writeResults(folder, view.summary, renderReport({ view }));
  return view.summary;
}
