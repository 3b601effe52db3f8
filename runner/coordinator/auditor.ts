// Checks that the app holds what it acknowledged. It reads the app before the load and after it, so that what earlier
// runs and a recording's visits left there does not count.
import { compareCount, Ledger, Matcher, type Findings } from '../audit/ledger.ts';
import { STORED, type AuditSpec, type AuditSummary, type SavedAnswers } from '../core/audit.ts';
import { sleep } from '../core/clock.ts';
import type { Batch, RunEvent } from '../core/events.ts';
import { formatCount, plural } from '../core/format.ts';
import type { ShellCommand } from '../core/job.ts';
import { getOrCreate } from '../core/maps.ts';
import { collectGarbage } from '../core/garbage.ts';
import type { Fold } from '../metrics/fold.ts';
import { stripControls } from '../outputs/text.ts';
import { readCount, readInTime, readKeys, TimedOut, Unreadable } from './audit-readers.ts';

const REREAD_MS = 1000;
const MANY_KEYS = 100_000;
const BY_COMMAND = 'The command of --stored';

export interface AuditorContext {
  run: { url: string; shared: unknown };
  print(line: string): void;
  /** Takes secrets out of a text. */
  scrub(text: string): string;
}

const warning = (message: string): RunEvent => ({ type: 'warning', message });
const noVerdict = (message: string): RunEvent => ({ type: 'shortfall', message });
const titleOf = (name: string): string => `The audit "${name}"`;

function batchesOf(name: string, places: (AuditSummary & { second: number; scenario?: string })[]): Batch[] {
  const batches = new Map<number, Batch>();
  for (const { second, scenario, ...counts } of places) {
    const empty = (): Batch => ({
      type: 'batch',
      source: 0,
      second,
      counts: [],
      timings: [],
      gauges: {},
      failures: [],
    });
    // A count alone does not say when an answer was lost, so only a key's has the detail by which it is charted.
    for (const what of ['saved', 'lost', 'duplicated'] as const) {
      if (counts[what] === 0 && what !== 'saved') continue;
      const series = { metric: `audit.${what}`, name, scenario, detail: scenario && `${what} answers` };
      getOrCreate(batches, second, empty).counts.push([series, counts[what]]);
    }
  }
  return [...batches.values()];
}

function remarksOn(name: string, { saved, lost, stale, hasRepeats }: Findings): RunEvent[] {
  const remarks: RunEvent[] = [];
  if (stale > 0)
    remarks.push(
      noVerdict(
        `${titleOf(name)} cannot tell whether ${plural(stale, 'answer')} were stored, since the app held their keys before the run. Empty its database, or give each run its own keys.`,
      ),
    );
  if (lost === saved && lost > 0)
    remarks.push(
      warning(
        `${titleOf(name)} found none of the saved keys. Check that it spells them as the journey does.`,
      ),
    );
  else if (lost > 0 && hasRepeats)
    remarks.push(
      warning(
        `Some keys of "${name}" were saved more than once, and each time needs a record of its own. If the app overwrites an answer, save its key only once.`,
      ),
    );
  return remarks;
}

export class Auditor {
  private readonly ledgers: Map<string, Ledger>;
  private readonly doubtful = new Map<number, number>();
  private readonly keysBefore = new Map<string, BigUint64Array>();
  private countBefore = 0;
  /** Aborting it gives up the readings in progress. */
  private signal: AbortSignal | undefined;

  constructor(
    private readonly spec: AuditSpec,
    private readonly context: AuditorContext,
  ) {
    this.ledgers = new Map(Object.keys(spec.readers).map((name) => [name, new Ledger()]));
  }

  /** Reads what the app holds before the load. If the events have a shortfall, a load would be of no use. */
  async begin(signal: AbortSignal): Promise<RunEvent[]> {
    this.signal = signal;
    const { stored, earlierVisitsAt = -Infinity, settleMs } = this.spec;
    const events: RunEvent[] = [];
    for (const name of this.ledgers.keys()) {
      try {
        this.keysBefore.set(name, await this.keysOf(name));
      } catch (error) {
        if (error instanceof TimedOut)
          return [noVerdict(`${titleOf(name)} ${this.causeOf(error)}. No load was sent.`)];
        // Its table or file may not exist until the first answer.
        events.push(
          warning(
            `Before the load, the audit "${name}" ${this.causeOf(error)}. The app was taken to hold no keys yet.`,
          ),
        );
      }
    }
    if (!stored) return events;
    await sleep(earlierVisitsAt + settleMs - performance.now(), this.signal);
    try {
      this.countBefore = await this.countOf(stored);
    } catch (error) {
      events.push(noVerdict(`${BY_COMMAND} ${this.causeOf(error)}. No load was sent.`));
    }
    return events;
  }

  add({ saved, doubtful }: SavedAnswers): void {
    for (const keys of saved) this.ledgers.get(keys.name)?.add(keys);
    for (const [visit, fromSecond] of doubtful) this.doubtful.set(visit, fromSecond);
  }

  /** Call it when all results of the load are in the fold. */
  async finish(fold: Fold, signal: AbortSignal | undefined): Promise<RunEvent[]> {
    this.signal = signal;
    const { stored } = this.spec;
    this.context.print('Checking what the app has stored…');
    const orNoVerdict = (title: string, checking: Promise<RunEvent[]>): Promise<RunEvent[]> =>
      checking.catch((error) => [noVerdict(`${title} ${this.causeOf(error)}.`)]);
    const checks = [...this.ledgers].map(([name, ledger]) =>
      orNoVerdict(titleOf(name), this.checkKeys(name, ledger)),
    );
    if (stored) checks.push(orNoVerdict(BY_COMMAND, this.checkCount(stored, fold)));
    return (await Promise.all(checks)).flat();
  }

  private async checkKeys(name: string, ledger: Ledger): Promise<RunEvent[]> {
    if (ledger.size === 0)
      throw new Unreadable(`had nothing to check, since no visit called audit.saved('${name}', key)`);
    const matcher = new Matcher(ledger, this.keysBefore.get(name) ?? new BigUint64Array(), this.doubtful);
    const findings = await this.settled(async () => {
      // V8 would keep the last list until the next had been made beside it: 75 MB more for a million keys.
      if (ledger.size > MANY_KEYS) collectGarbage();
      return matcher.compare(await this.keysOf(name));
    });
    const faults = findings.faults.map((fault) => ({ audit: name, ...fault }));
    return [...batchesOf(name, findings.places), { type: 'audit', faults }, ...remarksOn(name, findings)];
  }

  private async checkCount(command: ShellCommand, { totals, warmup, timeline }: Fold): Promise<RunEvent[]> {
    const count = (metric: string): number => totals.count(metric) + warmup.count(metric);
    const passed = count('visit.passed') - count('visit.skipped');
    const unsure = count('visit.started') - count('visit.passed');
    let rise = 0;
    const counts = await this.settled(async () => {
      rise = (await this.countOf(command)) - this.countBefore;
      return compareCount(passed, unsure, rise);
    });
    const doubt = `The stored count rose by ${formatCount(rise)}, and ${plural(passed, 'visit')} passed. The ${formatCount(unsure)} that failed, left or were cut off may have been stored or not, so as many losses or doubles could be hidden. An audit by key would show them.`;
    const second = Math.max(0, timeline.moments.length - 1);
    return [...batchesOf(STORED, [{ second, ...counts }]), ...(unsure > 0 ? [warning(doubt)] : [])];
  }

  /** Reads again until two readings agree and nothing is missing, or until no missing answer has come for `settleMs`. */
  private async settled<Counts extends AuditSummary>(read: () => Promise<Counts>): Promise<Counts> {
    const { settleMs } = this.spec;
    let last = await read();
    let deadline = performance.now() + settleMs;
    while (performance.now() < deadline) {
      await sleep(Math.min(REREAD_MS, settleMs), this.signal);
      const next = await read();
      if (next.lost === 0 && last.lost === 0 && next.duplicated === last.duplicated) return next;
      if (next.lost < last.lost) deadline = performance.now() + settleMs;
      last = next;
    }
    return last;
  }

  private keysOf(name: string): Promise<BigUint64Array> {
    const { readers, timeoutMs } = this.spec;
    const read = (): unknown => readers[name]?.(this.context.run);
    return readInTime(timeoutMs, this.signal, (signal) => readKeys(read, timeoutMs, signal));
  }

  private countOf(command: ShellCommand): Promise<number> {
    return readInTime(this.spec.timeoutMs, this.signal, (signal) => readCount(command, signal));
  }

  private causeOf(error: unknown): string {
    if (!(error instanceof Unreadable)) throw error;
    if (error.printed) this.context.print(`It printed: ${stripControls(error.printed.slice(-300))}`);
    return this.context.scrub(error.message).replace(/\.$/, '');
  }
}
