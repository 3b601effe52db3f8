// How a worker measures its own slowness. docs/reference/results.md says what the verdict makes of it.
import { now } from '../core/clock.ts';
import { scopes } from '../api/scope.ts';
import type { Interval } from '../core/meter.ts';
import type { Recorder } from '../metrics/recorder.ts';

const CHECK_MS = 100;
const SAMPLES_PER_CHECK = 5;
/** The shortest timer. */
const PROBE_MS = 1;
/** A delay under this share of a call's time is lost in the app's own. */
const NEGLIGIBLE_SHARE = 0.2;

interface AnswerSample {
  wait: Interval;
  lateMs: number;
}

export class DelayMonitor {
  private timer: NodeJS.Timeout | undefined;
  private checkedMs = 0;
  private samples: AnswerSample[] = [];
  private waits = 0;
  private counted = 0;
  /** A moving average of the waits that begin between two checks. */
  private rate = 0;
  private sampleEvery = 1;

  constructor(
    private readonly recorder: Recorder,
    private readonly elapsedMs: () => number,
    private readonly warmupMs: number,
  ) {}

  start(): void {
    this.checkedMs = this.elapsedMs();
    this.timer = setInterval(() => this.check(), CHECK_MS);
  }

  stop(): void {
    clearInterval(this.timer);
  }

  /**
   * A protocol user has begun to wait for the server. Its answer is timed when this process gets round to reading it,
   * which a timer set at the same moment shows. The regular checks cannot: users who all call at once may keep the
   * process busy for just the tenth of each second in which every answer comes.
   */
  waitBegan(wait: Interval): void {
    if (++this.waits % this.sampleEvery !== 0) return;
    const from = now();
    const probe = (): unknown => this.samples.push({ wait, lateMs: now() - from - PROBE_MS });
    scopes.run(undefined, setTimeout, probe, PROBE_MS);
  }

  /** A blocked loop also counts for the checks that it swallowed, each in the second when it was due. */
  private check(): void {
    const nowMs = this.elapsedMs();
    for (let dueMs = Math.min(nowMs, this.checkedMs + CHECK_MS); dueMs <= nowMs; dueMs += CHECK_MS) {
      this.record('loop', nowMs - dueMs, dueMs);
    }
    this.checkedMs = nowMs;
    this.samples = this.samples.filter((sample) => !this.tryRecord(sample, nowMs));
    // By a moving rate, so that a burst after a lull is sampled no more densely than the calls around it.
    this.rate += (this.waits - this.counted - this.rate) / 10;
    this.counted = this.waits;
    this.sampleEvery = Math.max(1, Math.round(this.rate / SAMPLES_PER_CHECK));
  }

  /** False if the call is still open, and it is too early to know whether the delay mattered. */
  private tryRecord({ wait, lateMs }: AnswerSample, nowMs: number): boolean {
    const tookMs = (wait.to ?? now()) - wait.from;
    const isNegligible = lateMs < NEGLIGIBLE_SHARE * tookMs;
    if (!isNegligible && wait.to === undefined) return false;
    this.record('answer', isNegligible ? 0 : Math.min(lateMs, tookMs), nowMs);
    return true;
  }

  private record(name: string, ms: number, atMs: number): void {
    this.recorder.time(
      { metric: 'generator.delay', name, warmup: atMs < this.warmupMs || undefined },
      ms,
      atMs,
    );
  }
}
