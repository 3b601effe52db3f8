// Runs one action or wait of Playwright's. The agent watches in the page, and reports when the awaited state came.
// In the plainest situations it also answers Playwright's polls, with fewer calls into the page: that is the fast path.
import { now, sleep } from '../../core/clock.ts';
import type { Activity, Reached } from '../../core/response.ts';
import type {
  FrameOperation,
  LocatedSelector,
  PollOutcome,
  Shortcut,
} from '../../playwright-internals/server/operations.ts';
import { isAboutAll } from '../agent/expectations.ts';
import type { AgentResult, FastAction, Goal, PreparedAction } from '../agent/protocol.ts';
import type { PageClock } from '../pages/page-clock.ts';
import { click, fill } from './fast-actions.ts';
import type { FastPlan } from './operations.ts';

/** A wait in the page is renewed this often, so that one whose operation has ended does not go on for ever. */
const SLICE_MS = 2000;
/** The page cannot tell us that the frame around it was hidden or is not there yet, so we look again. */
const FRAME_SLICE_MS = 250;
const RETRY_MS = 30;
/** Playwright looks at least every 500 ms. If it took longer than this to agree, it was waiting for something else. */
const AGREEMENT_MS = 800;

let clicks = 0;

interface MetGoal {
  reached: Reached;
  seenAt: number;
}

export interface DriverHost {
  activity: Activity;
  clock: PageClock;
  /** Called, maybe more than once, when the agent has seen the goal met. */
  onReady(reached: Reached): void;
}

function wantsAbsence(goal: Goal): boolean {
  if (goal.kind !== 'expect')
    return goal.kind === 'state' && (goal.state === 'hidden' || goal.state === 'detached');
  return goal.options.isNot || /hidden|detached|count|array/.test(goal.options.expression);
}

function actionOf(fast: FastPlan, id: number): FastAction | undefined {
  if (fast.kind === 'click') return { kind: 'click', id, checked: fast.checked };
  return fast.kind === 'fill' ? fast : undefined;
}

export class OperationDriver {
  /** The awaited state cannot have come before this. */
  private since: number;
  /** Whether the agent has seen the goal unmet at `since`. */
  private waited = false;
  private watching: Promise<void> | undefined;
  private met: MetGoal | undefined;
  private failure: Error | undefined;
  private isFinished = false;

  constructor(
    private readonly operation: FrameOperation,
    private readonly goal: Goal,
    private readonly host: DriverHost,
  ) {
    this.since = host.clock.lastActedAt;
  }

  /** Without `fast`, every poll is Playwright's. With `isPrompt`, one is made as soon as the agent sees the goal met. */
  async run(fast: FastPlan | undefined, isPrompt: boolean): Promise<unknown> {
    const { operation, host } = this;
    try {
      const result = await operation.perform({
        shortcut: fast && operation.isInMainFrame ? (race) => this.poll(fast, race) : undefined,
        onHandOver: () => void this.startWatching(),
        wake: isPrompt ? () => this.startWatching() : undefined,
      });
      if (this.failure) throw this.failure;
      const agreedAt = host.activity.actedAt ?? now();
      if (this.met || !this.watching) this.accept(agreedAt);
      else host.clock.addLateWatch(this.watching.then(() => this.accept(agreedAt)));
      return result;
    } finally {
      this.isFinished = true;
    }
  }

  /** Takes the agent's time, unless Playwright saw the state so much later that it cannot have been the same. */
  private accept(agreedAt: number): void {
    const { met } = this;
    const typesSlowly = this.operation.method === 'type';
    if (met && (typesSlowly || agreedAt - met.seenAt < AGREEMENT_MS))
      this.host.activity.awaited = met.reached;
  }

  /** Undefined if a navigation took the document away. */
  private async ask(
    { world, selector, strict }: LocatedSelector,
    budgetMs: number,
    fastAction?: FastAction,
  ): Promise<AgentResult | undefined> {
    const { goal, since, waited } = this;
    const request = { kind: 'watch', selector, strict, goal, since, waited, budgetMs, fastAction } as const;
    const result = await this.host.clock.ask(world, request).catch(() => undefined);
    if (result?.status === 'waiting') {
      this.since = Math.max(this.since, result.checkedAt);
      this.waited = true;
    }
    if (result?.status !== 'met') return result;
    if (!this.met || now() - this.met.seenAt >= AGREEMENT_MS)
      this.met = { reached: result.reached, seenAt: now() };
    this.host.onReady(this.met.reached);
    return result;
  }

  /** Playwright polls too seldom to time a state, so the agent watches beside it. */
  private startWatching(): Promise<void> {
    return (this.watching ??= this.watch().catch(() => undefined));
  }

  private async watch(): Promise<void> {
    const { operation } = this;
    const sliceMs = operation.isInMainFrame ? SLICE_MS : FRAME_SLICE_MS;
    while (!this.met && !this.isFinished && operation.remainingMs() > 0) {
      const located = await operation.locate();
      if (located === null || (!located && wantsAbsence(this.goal))) return;
      const result = located && (await this.ask(located, Math.min(sliceMs, operation.remainingMs())));
      if (result?.status === 'unsure') return;
      if (!result) await sleep(RETRY_MS);
    }
  }

  /** One of Playwright's polls, as one look by the agent. */
  private async poll(fast: FastPlan, race: Parameters<Shortcut>[0]): Promise<PollOutcome> {
    const { operation, host } = this;
    const located = await race(operation.locate().catch(() => undefined));
    if (!located) return 'declined';
    const id = ++clicks;
    let releasing: Promise<AgentResult> | undefined;
    const release = (): Promise<AgentResult> =>
      (releasing ??= host.clock.ask(located.world, { kind: 'release', id }));
    let needsRelease = fast.kind === 'click';
    try {
      const result = await race(this.ask(located, 0, actionOf(fast, id)));
      const { preview, point } =
        (result?.status === 'met' && (result.value as PreparedAction | undefined)) || {};
      needsRelease = point !== undefined;
      // Playwright holds on to an element once it has found it, and logs what it sees there.
      if (result?.status === 'waiting' && result.isMissing && !isAboutAll(this.goal)) {
        void this.startWatching();
        return 'retry';
      }
      if (result?.status !== 'met') return 'declined';
      if (fast.kind === 'wait') return 'done';
      if (preview === undefined) return 'declined';
      operation.log(`  locator resolved to ${preview}`);
      if (fast.kind === 'fill') return await fill(operation, fast.value);
      const outcome = point ? await click(operation, fast, { id, point, release }, race) : 'done';
      if (outcome !== 'unchanged') return outcome;
      // Playwright would take a plain error from a poll for a reason to try again.
      this.failure = new Error('Clicking the checkbox did not change its state');
      return 'done';
    } finally {
      // A guard that stayed in the page would swallow the next click.
      if (needsRelease) release().catch(() => undefined);
    }
  }
}
