// Matches the keys that visits saved with those that the app holds. All is kept in typed arrays, at about 40 bytes a
// key. No I/O.
import type { AuditFault, AuditSummary, SavedKeys } from '../core/audit.ts';
import { hashAt, RECORD_BYTES, visitAt } from './keys.ts';

/** How many visits are named for each kind of fault. The counts cover all. */
const MAX_NAMED = 200;

type Place = Pick<SavedKeys, 'scenario' | 'second'>;

export interface Findings extends AuditSummary {
  /** Saved keys that the app held before the run and holds no more often now, so that a loss would not show. */
  stale: number;
  /** Whether some key was saved more than once. */
  hasRepeats: boolean;
  /** The same counts, by where they arose. */
  places: (Place & AuditSummary)[];
  faults: Omit<AuditFault, 'audit'>[];
}

/** The saved keys of one audit, while the load runs. */
export class Ledger {
  readonly chunks: (Place & { records: Buffer })[] = [];
  size = 0;

  add({ scenario, second, records }: SavedKeys): void {
    const bytes = Buffer.from(records, 'hex');
    this.chunks.push({ scenario, second, records: bytes });
    this.size += bytes.length / RECORD_BYTES;
  }
}

/** A ledger that is complete, ready to be compared with any number of readings. */
export class Matcher {
  /** The saved hashes in order. A key is known by its first position here, its slot. */
  private readonly sorted: BigUint64Array;
  /** By record, in the ledger's order. */
  private readonly slots: Uint32Array;
  private readonly heldBefore: Uint32Array;

  /** `before` has the hashes that the app held before the run. `doubtful` is as in `SavedAnswers`. */
  constructor(
    private readonly ledger: Ledger,
    before: BigUint64Array,
    private readonly doubtful: ReadonlyMap<number, number>,
  ) {
    const hashes = new BigUint64Array(ledger.size);
    this.eachRecord((index, records, offset) => (hashes[index] = hashAt(records, offset)));
    this.sorted = hashes.toSorted();
    this.slots = new Uint32Array(ledger.size);
    hashes.forEach((hash, index) => (this.slots[index] = this.slotOf(hash)));
    this.heldBefore = this.tally(before);
  }

  compare(held: BigUint64Array): Findings {
    const { slots, heldBefore } = this;
    const unmatched = this.tally(held).map((count, slot) => Math.max(0, count - (heldBefore[slot] ?? 0)));
    // An app that adds a record for a key that it has will do so for all of them, so there a loss does show.
    const appends = unmatched.some((count, slot) => count > 0 && heldBefore[slot] !== 0);
    const places = this.ledger.chunks.map(({ scenario, second }) => ({ scenario, second, ...noCounts() }));
    const hasRepeats = this.sorted.some((hash, index, all) => hash === all[index + 1]);
    const findings: Findings = { ...noCounts(), stale: 0, hasRepeats, places, faults: [] };
    const named = { lost: 0, duplicated: 0 };
    const note = (what: keyof AuditSummary, chunk: number, visit: number, amount = 1): void => {
      const place = places[chunk] as Findings['places'][number];
      place[what] += amount;
      findings[what] += amount;
      if (what !== 'saved' && named[what]++ < MAX_NAMED)
        findings.faults.push({ fault: what, visit, scenario: place.scenario, second: place.second });
    };

    // Sure answers take their records first, and a doubtful one counts only if a record is left for it.
    for (const takesDoubtful of [false, true]) {
      this.eachRecord((index, records, offset, chunk) => {
        const visit = visitAt(records, offset);
        const isDoubtful = (places[chunk] as Place).second >= (this.doubtful.get(visit) ?? Infinity);
        const slot = slots[index] as number;
        const left = unmatched[slot] as number;
        if (isDoubtful !== takesDoubtful || (isDoubtful && left === 0)) return;
        note('saved', chunk, visit);
        if (left > 0) unmatched[slot] = left - 1;
        else if (heldBefore[slot] !== 0 && !appends) findings.stale++;
        else note('lost', chunk, visit);
      });
    }
    this.eachRecord((index, records, offset, chunk) => {
      const slot = slots[index] as number;
      if (unmatched[slot] !== 0) note('duplicated', chunk, visitAt(records, offset), unmatched[slot]);
      unmatched[slot] = 0;
    });
    return findings;
  }

  /** By slot: how often its key is among the hashes. */
  private tally(hashes: BigUint64Array): Uint32Array {
    const counts = new Uint32Array(this.sorted.length);
    for (const hash of hashes) {
      const slot = this.slotOf(hash);
      if (this.sorted[slot] === hash) counts[slot] = (counts[slot] as number) + 1;
    }
    return counts;
  }

  /** The first position whose hash is not below this one. */
  private slotOf(hash: bigint): number {
    let low = 0;
    let high = this.sorted.length;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((this.sorted[middle] as bigint) < hash) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  private eachRecord(use: (index: number, records: Buffer, offset: number, chunk: number) => unknown): void {
    let index = 0;
    for (const [chunk, { records }] of this.ledger.chunks.entries())
      for (let offset = 0; offset < records.length; offset += RECORD_BYTES)
        use(index++, records, offset, chunk);
  }
}

function noCounts(): AuditSummary {
  return { saved: 0, lost: 0, duplicated: 0 };
}

/** An audit by count. The app's count rose by `rise`, and each of the `unsure` visits may or may not have added to it. */
export function compareCount(passed: number, unsure: number, rise: number): AuditSummary {
  return {
    saved: passed,
    lost: Math.min(passed, Math.max(0, passed - rise)),
    duplicated: Math.max(0, rise - passed - unsure),
  };
}
