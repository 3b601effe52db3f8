import { rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { summarize } from '../gate/verdict.ts';
import { messageOf } from '../core/errors.ts';
import type { RunEvent } from '../core/events.ts';
import { refusalOf, shortageOf } from '../core/shortage.ts';
import type { Summary } from '../core/summary.ts';
import type { Archive } from '../core/view.ts';
import { displayPath, type Feed } from '../outputs/feed.ts';
import { storeResults, storeSummary } from '../storage/results.ts';
import type { RunLog } from '../storage/write-log.ts';

/** Puts a run's events into its log and its fold. If the log cannot be written, the run stops and keeps what it has. */
export class EventSink {
  isHalted = false;

  constructor(
    private readonly log: RunLog,
    private readonly feed: Feed,
    private readonly stopLoad: () => void,
  ) {}

  add(events: RunEvent[]): void {
    this.log.append(events);
    for (const event of events) this.feed.add(event);
    if (this.log.failure) this.halt(this.log.failure);
  }

  addArtifact(name: string, base64: string): void {
    const path = join(this.log.folder, 'artifacts', basename(name));
    try {
      writeFileSync(path, base64, 'base64');
    } catch (error) {
      this.halt(error);
      rmSync(path, { force: true });
    }
  }

  /** Stops the load and makes the run invalid. Only the first error is recorded. */
  halt(error: unknown): void {
    if (this.isHalted) return;
    this.isHalted = true;
    this.stopLoad();
    this.log.release();
    const shortage = shortageOf(error);
    const why = shortage ? `${shortage.cause}; ${shortage.hint}` : messageOf(error);
    this.add([this.lostEvent(`busload had to stop the run: ${why}.`)]);
  }

  /** Writes the report and the summary. If they cannot be written, the returned summary says so. */
  store(renderReport: (archive: Archive) => string): Summary {
    const { log, feed } = this;
    log.release();
    this.add([]);
    try {
      return storeResults(log.folder, feed, renderReport);
    } catch (error) {
      const refusal = refusalOf(error);
      if (!refusal) throw error;
      // This failure stays out of the log, so that a report rebuilt from the log has the run's own verdict.
      const what = log.isWhole ? 'makes it' : 'makes one of what was logged until then';
      feed.add(
        this.lostEvent(
          `The report could not be written: ${refusal.cause}. "busload report ${displayPath(log.folder)}" ${what}.`,
        ),
      );
    }
    const summary = summarize(feed.fold);
    try {
      rmSync(join(log.folder, 'summary.json'), { force: true });
      storeSummary(log.folder, summary);
    } catch {
      // The caller still gets the summary.
    }
    return summary;
  }

  private lostEvent(message: string): RunEvent {
    return { type: 'lost', second: Math.max(0, this.feed.fold.timeline.moments.length - 1), message };
  }
}
