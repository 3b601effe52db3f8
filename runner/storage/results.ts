// What is made from a run's log: summary.json, report.html, and rollup.json, a cache of the `Archive` that saves
// reading the log again.
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Summary } from '../core/summary.ts';
import type { Archive, RunFeed } from '../core/view.ts';
import { Feed, displayPath } from '../outputs/feed.ts';
import { trimToReportSize } from './examples.ts';
import { LOG, replaceFile } from './folder.ts';
import { openRun, withCorruptionError } from './open.ts';
import { ownVersion } from './record.ts';
import { studyOfRun } from './study.ts';

const ARCHIVE_CACHE = 'rollup.json';
/** Raise it whenever an `Archive` changes its shape, so that no page is given an older one. */
const ARCHIVE_SHAPE = 2;

/** The cache's key: busload's version, the archive's shape and the log's size. */
function cacheKeyOf(folder: string): string {
  return `busload ${ownVersion()}, shape ${ARCHIVE_SHAPE}, ${statSync(join(folder, LOG), { throwIfNoEntry: false })?.size} bytes`;
}

/** Adds what is not in the log: where the run lies now, and what the study around it says of it. */
function withFolder(archive: Archive, folder: string): Archive {
  return { ...archive, view: { ...archive.view, folder: displayPath(folder), study: studyOfRun(folder) } };
}

function cacheArchive(folder: string, source: string, archive: Archive): void {
  try {
    replaceFile(join(folder, ARCHIVE_CACHE), JSON.stringify({ source, archive }));
  } catch {
    // A roll-up only saves time, and the folder may be read-only.
  }
}

export function storeSummary(folder: string, summary: Summary): void {
  replaceFile(join(folder, 'summary.json'), `${JSON.stringify(summary, null, 2)}\n`);
}

export function storeReport(
  folder: string,
  archive: Archive,
  renderReport: (archive: Archive) => string,
): void {
  replaceFile(join(folder, 'report.html'), renderReport(trimToReportSize(archive, folder)));
}

export function storeResults(
  folder: string,
  feed: RunFeed,
  renderReport: (archive: Archive) => string,
): Summary {
  const archive = withFolder(feed.archive(), folder);
  const { summary } = archive.view;
  storeReport(folder, archive, renderReport);
  // After the report, so that whoever waits for the summary finds both.
  storeSummary(folder, summary);
  cacheArchive(folder, cacheKeyOf(folder), archive);
  return summary;
}

export async function openArchive(folder: string): Promise<Archive> {
  const source = cacheKeyOf(folder);
  try {
    const kept = JSON.parse(readFileSync(join(folder, ARCHIVE_CACHE), 'utf8')) as {
      source: string;
      archive: Archive;
    };
    if (kept.source === source && kept.archive.view.summary) return withFolder(kept.archive, folder);
  } catch {
    // Missing or damaged: the log has it all.
  }
  const archive = await withCorruptionError(folder, async () =>
    withFolder(new Feed(await openRun(folder)).archive(), folder),
  );
  cacheArchive(folder, source, archive);
  return archive;
}
