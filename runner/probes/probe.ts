// One probe's life in a run: it connects, is read once a second, and connects again when it is lost.
import { secretsOf } from './secrets.ts';
import { scrubber, type Scrub } from '../redaction/scrub.ts';
import { messageOf, UsageError } from '../core/errors.ts';
import type { RunEvent } from '../core/events.ts';
import type { ProbeSample, ProbeSpec } from '../core/probes.ts';
import { connect } from './kinds/index.ts';
import { Profiling } from './profiling.ts';
import type { ProbeContext, ProbeSource } from './kinds/source.ts';

export type OwnProcesses = Pick<ProbeContext, 'workerPids' | 'serverPid'>;

const CONNECT_MS = 20_000;
/** An overloaded app is slow to answer, which is when its samples matter most. */
const READ_MS = 15_000;
const LEAVE_MS = 1000;
const PROFILE_MS = 15_000;
/** Attempts in a row that fail wait ever longer, up to this: an ssh server may ban those that hammer it. */
const MAX_RETRY_SECONDS = 8;

/** Rejects if `work` has not settled after `ms`. */
export function withTimeout<Value>(ms: number, work: Promise<Value>): Promise<Value> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error(`it did not answer within ${ms / 1000}s`)), ms);
    void work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

export class Probe {
  readonly profiling: Profiling;
  /** The work in progress. It never rejects. */
  pending: Promise<void> | undefined;
  private readonly events: RunEvent[] = [];
  private readonly warned = new Set<string>();
  private readonly scrub: Scrub;
  private connection = new AbortController();
  private source: ProbeSource | undefined;
  private retry = { second: 0, failures: 0 };
  private latestSecond = 0;
  private isClosed = false;

  constructor(
    private readonly name: string,
    private readonly spec: ProbeSpec,
    private readonly ownProcesses: OwnProcesses,
  ) {
    this.scrub = scrubber(secretsOf(spec));
    const sink = { emit: (event: RunEvent) => void this.events.push(event), warn: this.warn };
    this.profiling = new Profiling(name, sink);
  }

  /** Refuses a probe that has nothing to read. */
  async start(): Promise<void> {
    try {
      await this.connect();
    } catch (error) {
      this.drop();
      const hint = error instanceof UsageError ? error.hint : undefined;
      throw new UsageError(
        `probe "${this.name}": ${this.scrub(messageOf(error))}`,
        hint ?? 'check its address, and that the server is up',
      );
    }
  }

  /** Makes the next sample count from now. */
  rebase(): void {
    this.attempt(async () => {
      try {
        await this.read();
      } catch (error) {
        // A long setup may have restarted the server, or outlasted the connection. That is no gap in the run.
        this.drop();
        await this.connect().catch(() => this.lost(error));
      }
    });
  }

  /** Makes the first profile count from now. Call it only before the load. */
  async beginProfile(): Promise<void> {
    await withTimeout(PROFILE_MS, this.profiling.begin(this.source?.profiler)).catch((error) =>
      this.warn(`takes no profile: ${messageOf(error)}`),
    );
  }

  /** Begins the sample of a second that has just ended. While an earlier one is awaited, that one will cover it. */
  sample(second: number): void {
    this.latestSecond = second;
    if (this.source || second >= this.retry.second)
      this.attempt(async () => {
        const sample = await this.read();
        // A late answer covers the time until it came, so it belongs to the last second that had ended by then.
        if (sample)
          this.events.push({ type: 'probe', second: this.latestSecond, name: this.name, ...sample });
      });
  }

  /** The events since the last call. */
  take(): RunEvent[] {
    return this.events.splice(0);
  }

  async finishProfile(): Promise<void> {
    await withTimeout(PROFILE_MS, this.profiling.finish()).catch((error) =>
      this.warn(`lost a profile: ${messageOf(error)}`),
    );
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await withTimeout(LEAVE_MS, this.source?.leave?.() ?? Promise.resolve()).catch(() => undefined);
    this.drop();
  }

  private readonly warn = (text: string): void => {
    const message = `Probe "${this.name}" ${this.scrub(text).replace(/\.$/, '')}.`;
    if (!this.warned.has(message)) this.events.push({ type: 'warning', message });
    this.warned.add(message);
  };

  private attempt(work: () => Promise<void>): void {
    if (this.isClosed) return;
    this.pending ??= work()
      .catch((error) => this.recover(error))
      .finally(() => (this.pending = undefined));
  }

  private lost(error: unknown): void {
    this.drop();
    this.warn(`was lost, so its samples have a gap: ${messageOf(error)}`);
  }

  private async recover(error: unknown): Promise<void> {
    if (!this.source || this.isClosed) {
      this.drop();
      return;
    }
    this.lost(error);
    // A server that has already restarted then costs one second, and not two.
    await this.connect().catch(() => this.drop());
  }

  private async read(): Promise<ProbeSample | undefined> {
    if (!this.source) {
      await this.connect();
      return;
    }
    const sample = await withTimeout(READ_MS, this.source.read());
    return sample && sample.overMs > 0 ? sample : undefined;
  }

  private async connect(): Promise<void> {
    if (this.isClosed) return;
    this.connection = new AbortController();
    const { signal } = this.connection;
    const waitSeconds =
      this.spec.kind === 'ssh' ? Math.min(MAX_RETRY_SECONDS, 2 ** this.retry.failures++) : 1;
    this.retry.second = this.latestSecond + waitSeconds;
    const open = async (): Promise<ProbeSource> => {
      const source = await connect(this.spec, { ...this.ownProcesses, signal, warn: this.warn });
      await source.read();
      return source;
    };
    const source = await withTimeout(CONNECT_MS, open());
    signal.throwIfAborted();
    this.source = source;
    this.retry.failures = 0;
  }

  private drop(): void {
    this.source = undefined;
    this.profiling.lose();
    this.connection.abort();
  }
}
