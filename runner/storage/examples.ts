// Reads the screenshots of kept visits, and chooses the visits and screenshots that fit into a report.
import { readFileSync, realpathSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Archive } from '../core/view.ts';

/** With the page's own code, a report stays under 10 MB. */
const REPORT_DATA_BYTES = 9_000_000;
/** Evidence gets this much room even if the report then exceeds its limit. */
const MIN_EVIDENCE_BYTES = 500_000;
const MAX_SCREENSHOT_BYTES = 20_000_000;

/** The path comes from a log, which anyone may have written: only a JPEG right inside artifacts/ is read. */
export function readScreenshot(folder: string, path: string): Buffer | undefined {
  try {
    const file = realpathSync(join(folder, path));
    if (dirname(file) !== join(realpathSync(folder), 'artifacts') || !file.endsWith('.jpg')) return undefined;
    const stats = statSync(file);
    return stats.isFile() && stats.size <= MAX_SCREENSHOT_BYTES ? readFileSync(file) : undefined;
  } catch {
    return undefined;
  }
}

/** The value's size in a report, which writes each `<` as six characters. */
function reportBytes(value: unknown): number {
  return Buffer.byteLength(JSON.stringify(value).replaceAll('<', '\\u003c'));
}

/** The archive with as many visits and screenshots as fit. Each cause gets its first before any gets a second. */
export function trimToReportSize(archive: Archive, folder: string | undefined): Archive {
  let room = Math.max(MIN_EVIDENCE_BYTES, REPORT_DATA_BYTES - reportBytes({ ...archive, visits: [] }));
  const tryReserve = (bytes: number): boolean => {
    if (bytes > room) return false;
    room -= bytes;
    return true;
  };
  const half = room / 2;
  const visits = archive.visits.filter((visit) => room > half && tryReserve(reportBytes(visit)));
  const screenshots = visits.flatMap(({ screenshot }): [string, string][] => {
    const image = folder !== undefined && screenshot ? readScreenshot(folder, screenshot) : undefined;
    const url = image && `data:image/jpeg;base64,${image.toString('base64')}`;
    return url && screenshot && tryReserve(url.length + screenshot.length + 6) ? [[screenshot, url]] : [];
  });
  return { ...archive, visits, screenshots: Object.fromEntries(screenshots) };
}
