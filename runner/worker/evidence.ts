// Which visits a worker keeps as evidence, so that however many fail, the disk does not fill.
import { readFileSync } from 'node:fs';
import type { Captured } from '../engines/engine.ts';
import { redactSource } from '../redaction/redact.ts';
import { causeOf } from '../metrics/recorder.ts';
import type { Failure } from '../core/events.ts';
import type { VisitRecord } from '../core/evidence.ts';
import type { WorkerSetup, FromWorker } from '../core/messages.ts';

/** Over all workers. Each has its share, and at least one example of a cause. */
const EXAMPLES_PER_CAUSE = 5;
const TOTAL_BYTES = 100e6;
const SLOWEST = 10;
const LINE_LENGTH = 200;

/** The line of code at a `file:line`, without secrets. */
export function sourceLine(location: string | null): string | null {
  const [, path = '', line] = /^(.*):(\d+)$/.exec(location ?? '') ?? [];
  try {
    const text = readFileSync(path, 'utf8').split(/\r\n?|\n/)[Number(line) - 1];
    return text === undefined ? null : redactSource(text.trim()).slice(0, LINE_LENGTH);
  } catch {
    return null;
  }
}

export class EvidenceStore {
  private readonly examples = new Map<string, number>();
  private readonly perCause: number;
  private bytesLeft: number;
  /** By scenario, slowest first. One that is still `unsent` may yet be pushed out, and then costs nothing. */
  private readonly slowest = new Map<string, { waitedMs: number; unsent?: () => VisitRecord }[]>();
  private sentAtMs = 0;

  constructor(
    { slice }: WorkerSetup,
    private readonly send: (message: FromWorker) => void,
  ) {
    this.perCause = Math.ceil(EXAMPLES_PER_CAUSE / slice.of);
    this.bytesLeft = TOTAL_BYTES / slice.of;
  }

  /** Counts the visit as an example of its failure's cause. False if the cause has enough, or the disk budget is spent. */
  tryReserve(failure: Failure): boolean {
    const cause = causeOf(failure);
    const count = this.examples.get(cause) ?? 0;
    if (count >= this.perCause || this.bytesLeft <= 0) return false;
    this.examples.set(cause, count + 1);
    return true;
  }

  keep(record: VisitRecord, { screenshot, trace }: Captured = {}): void {
    record.screenshot = this.store(`visit-${record.id}.jpg`, screenshot);
    record.trace = this.store(`visit-${record.id}.zip`, trace);
    this.bytesLeft -= JSON.stringify(record).length;
    const second = Math.max(0, Math.floor((record.startMs + record.durationMs) / 1000));
    this.send({ type: 'events', events: [{ type: 'visit', second, visit: record }] });
  }

  isAmongSlowest(scenario: string, waitedMs: number): boolean {
    return waitedMs > (this.slowest.get(scenario)?.[SLOWEST - 1]?.waitedMs ?? -1);
  }

  keepSlow(scenario: string, waitedMs: number, unsent: () => VisitRecord): void {
    const all = [...(this.slowest.get(scenario) ?? []), { waitedMs, unsent }];
    this.slowest.set(scenario, all.sort((a, b) => b.waitedMs - a.waitedMs).slice(0, SLOWEST));
  }

  /** In a run that keeps slowing down every visit is the slowest yet, so they are sent ever more rarely. */
  flush(elapsedMs: number, isLast: boolean): void {
    if (!isLast && elapsedMs < 1.25 * this.sentAtMs + 2000) return;
    this.sentAtMs = elapsedMs;
    for (const slow of [...this.slowest.values()].flat()) {
      if (slow.unsent && (isLast || this.bytesLeft > 0)) this.keep(slow.unsent());
      slow.unsent = undefined;
    }
  }

  private store(name: string, data: Buffer | undefined): string | undefined {
    if (!data || data.length > this.bytesLeft) return undefined;
    this.bytesLeft -= data.length;
    this.send({ type: 'artifact', name, base64: data.toString('base64') });
    return `artifacts/${name}`;
  }
}
