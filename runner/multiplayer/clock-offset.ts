// How far the coordinator's clock is ahead of a worker's, from questions and their answers.

/** Two quartz clocks drift apart by less than this share of the time that passes. */
const MAX_DRIFT = 1e-4;

/** The coordinator read its clock between the question and the answer, so each such pair bounds the offset. */
export class ClockOffset {
  private lowMs = -Infinity;
  private highMs = Infinity;
  private readAtMs = 0;

  get isKnown(): boolean {
    return this.highMs < Infinity;
  }

  /** Both clocks were set to the run's start. They count as agreeing until the readings rule that out. */
  get offsetMs(): number {
    return this.lowMs <= 0 && this.highMs >= 0 ? 0 : (this.lowMs + this.highMs) / 2;
  }

  /** The most by which `offsetMs` can be wrong. */
  get doubtMs(): number {
    return Math.max(this.highMs - this.offsetMs, this.offsetMs - this.lowMs);
  }

  /** `askedMs` and `heardMs` are on the worker's clock, and `answeredMs` on the coordinator's. */
  add(askedMs: number, answeredMs: number, heardMs: number): void {
    const driftMs = MAX_DRIFT * Math.abs(heardMs - this.readAtMs);
    const lowMs = Math.max(this.lowMs - driftMs, answeredMs - heardMs);
    const highMs = Math.min(this.highMs + driftMs, answeredMs - askedMs);
    // A reading that contradicts the earlier ones means that a clock has stood still, as in a paused machine.
    const agrees = lowMs <= highMs;
    this.lowMs = agrees ? lowMs : answeredMs - heardMs;
    this.highMs = agrees ? highMs : answeredMs - askedMs;
    this.readAtMs = heardMs;
  }
}
