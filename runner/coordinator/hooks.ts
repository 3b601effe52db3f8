// Runs the config's `setup` and `teardown`, once for each target: two builds are only alike if both are set up.
import { sleep } from '../core/clock.ts';
import { describeError, locationOf } from '../core/failure.ts';
import type { Job } from '../core/job.ts';
import type { RunTarget, TargetName } from '../core/targets.ts';

const TEARDOWN_MS = 300_000;

export function describeHookFailure(hook: string, error: unknown): string {
  const location = locationOf(error);
  return `${hook} failed: ${describeError(error)}${location ? ` (${location})` : ''}`;
}

export class RunHooks {
  /** What `setup` returned for each target. */
  readonly shared: Partial<Record<TargetName, unknown>> = {};
  /** A target whose setup failed halfway is torn down too. */
  private readonly begun: RunTarget[] = [];
  private tearingDown: Promise<string | undefined> | undefined;

  /** Aborting `force` ends the wait for a teardown. */
  constructor(
    private readonly hooks: Pick<Job, 'setup' | 'teardown'>,
    private readonly force: AbortSignal | undefined,
  ) {}

  get hasBegunTeardown(): boolean {
    return this.tearingDown !== undefined;
  }

  async setUp(target: RunTarget): Promise<void> {
    this.begun.push(target);
    const shared = await this.hooks.setup?.({ url: target.url });
    this.shared[target.name] = shared;
    // It goes to the workers as JSON, so a value that cannot must fail here, before any load.
    JSON.stringify(shared);
  }

  /** Resolves to what went wrong, if anything. Calling it again runs no hook again. */
  tearDown(): Promise<string | undefined> {
    this.tearingDown ??= this.tearDownAll();
    return this.tearingDown;
  }

  private async tearDownAll(): Promise<string | undefined> {
    let failure: string | undefined;
    for (const target of this.begun.toReversed()) failure = (await this.tearDownInTime(target)) ?? failure;
    return failure;
  }

  private tearDownInTime(target: RunTarget): Promise<string | undefined> {
    const done = new AbortController();
    const signal = AbortSignal.any([done.signal, ...(this.force ? [this.force] : [])]);
    const givenUp = sleep(TEARDOWN_MS, signal).then(() => 'teardown did not finish');
    return Promise.race([this.callTeardown(target), givenUp]).finally(() => done.abort());
  }

  private async callTeardown({ name, url }: RunTarget): Promise<string | undefined> {
    try {
      await this.hooks.teardown?.({ url, shared: this.shared[name] });
      return undefined;
    } catch (error) {
      return describeHookFailure('teardown', error);
    }
  }
}
