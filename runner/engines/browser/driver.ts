// Runs one action or wait of Playwright's. The agent waits in the page, and reports when the awaited state came.
// Then either busload performs the action itself (the fast path), or Playwright does what it would have done anyway.
// Whatever fails, or is in doubt, is left to Playwright, so that verdicts and error messages stay its own.
import { now, sleep } from '../../core/clock.ts';
import type { Activity, Reached } from '../../core/response.ts';
import type { FrameOperation } from './internals.ts';
import { OPERATIONS, type OperationPlan } from './operations.ts';
import type { PageClock } from '../pages/page-clock.ts';
import type { PageAction, Goal, ClickPoint, AgentResult, AgentWorld } from '../agent/protocol.ts';

/** The end of a timeout is left to Playwright, which needs a moment to learn why it fails. */
const HANDOVER_MS = 400;
/** A wait in the page is renewed this often, so that one whose operation has ended does not go on for ever. */
const SLICE_MS = 2000;
/** The page cannot tell us that the frame around it was hidden or is not there yet, so we look again. */
const FRAME_SLICE_MS = 250;
const RETRY_MS = 30;
/** Playwright looks at least every 500 ms. If it took longer than this to agree, it was waiting for something else. */
const AGREEMENT_MS = 800;

interface MetGoal {
  world: AgentWorld;
  reached: Reached;
  value: unknown;
  seenAt: number;
}

function wantsAbsence(goal: Goal): boolean {
  if (goal.kind !== 'expect')
    return goal.kind === 'state' && (goal.state === 'hidden' || goal.state === 'detached');
  return goal.options.isNot || /hidden|detached|count|array/.test(goal.options.expression);
}

export class OperationDriver {
  /** The awaited state cannot have come before this. */
  private since: number;
  /** Whether the agent has seen the goal unmet at `since`. */
  private waited = false;
  private isFinished = false;

  constructor(
    private readonly operation: FrameOperation,
    private readonly activity: Activity,
    private readonly clock: PageClock,
    private readonly fastPath: boolean,
  ) {
    this.since = clock.lastActedAt;
  }

  async run(): Promise<unknown> {
    const { operation } = this;
    const plan = OPERATIONS[operation.method]?.(operation.args);
    if (!plan) return operation.original();
    const { goal, fastAction, options } = plan;
    if (!this.fastPath || operation.hasHandlers) return this.watchBesidePlaywright(goal);
    if (goal.kind === 'action')
      return fastAction && operation.isPlain
        ? this.act({ ...plan, fastAction }, goal)
        : this.watchBesidePlaywright(goal);

    const met = await this.waitInPage(goal);
    if (!met) return operation.original();
    const needsHandle = goal.kind === 'state' && !options.omitReturnValue;
    const result = operation.isPlain && !needsHandle ? null : await operation.original();
    this.accept(met, now());
    return result;
  }

  /** Playwright does the work, while the agent watches for the time. */
  private async watchBesidePlaywright(goal: Goal): Promise<unknown> {
    const watching = this.watch(goal, () => !this.isFinished, false).catch(() => undefined);
    try {
      const result = await this.operation.original();
      const agreedAt = this.activity.actedAt ?? now();
      this.clock.addLateWatch(watching.then((met) => met && this.accept(met, agreedAt)));
      return result;
    } finally {
      this.isFinished = true;
    }
  }

  /** Takes the agent's time, unless Playwright saw the state so much later that it cannot have been the same. */
  private accept({ reached, seenAt }: MetGoal, agreedAt: number): void {
    const typesSlowly = this.operation.method === 'type';
    if (typesSlowly || agreedAt - seenAt < AGREEMENT_MS) this.activity.awaited = reached;
  }

  /** Waits in Playwright's place. Undefined if Playwright must take over. */
  private waitInPage(goal: Goal): Promise<MetGoal | undefined> {
    const hasTime = (): boolean => this.operation.remainingMs() > HANDOVER_MS;
    return this.watch(goal, hasTime, true).catch(() => undefined);
  }

  private async watch(
    goal: Goal,
    shouldContinue: () => boolean,
    replacesPlaywright: boolean,
  ): Promise<MetGoal | undefined> {
    const { operation, clock } = this;
    const sliceMs = operation.isPlain ? SLICE_MS : FRAME_SLICE_MS;
    while (shouldContinue()) {
      if (replacesPlaywright) await operation.settled();
      const located = await operation.race(operation.locate());
      if (located === null || (!located && wantsAbsence(goal))) return undefined;
      let result: AgentResult | undefined;
      if (located) {
        const { world, selector, strict } = located;
        const budgetMs = Math.min(sliceMs, operation.remainingMs() - (replacesPlaywright ? HANDOVER_MS : 0));
        const request = {
          kind: 'watch',
          selector,
          strict,
          goal,
          since: this.since,
          waited: this.waited,
          budgetMs,
        } as const;
        // A navigation takes the document away in mid-wait; the next one is then asked.
        result = await operation.race(clock.ask(world, request).catch(() => undefined));
        // Playwright does not trust a document that is being navigated away from. An action already done there stands.
        const isStale =
          replacesPlaywright &&
          operation.isNavigating() &&
          (goal.kind !== 'action' || goal.fastAction?.kind === 'click');
        if (result?.status === 'met' && !isStale)
          return { world, reached: result.reached, value: result.value, seenAt: now() };
        if (result?.status === 'met' && goal.kind === 'action')
          this.release(world, false).catch(() => undefined);
      }
      if (result?.status === 'unsure') return undefined;
      if (result?.status === 'waiting') {
        this.since = result.checkedAt;
        this.waited = true;
      } else if (!operation.isNavigating() || !replacesPlaywright) await operation.race(sleep(RETRY_MS));
    }
    return undefined;
  }

  private async act(
    { fastAction, options }: OperationPlan & { fastAction: PageAction },
    goal: Goal & { kind: 'action' },
  ): Promise<unknown> {
    const { operation, activity } = this;
    const met = await this.waitInPage({ ...goal, fastAction });
    if (!met) return this.watchBesidePlaywright(goal);
    activity.awaited = met.reached;
    switch (fastAction.kind) {
      case 'select':
        return met.value;
      case 'fill':
        if (met.value)
          await (fastAction.value
            ? operation.keyboard('insertText', fastAction.value)
            : operation.keyboard('press', 'Delete'));
        return;
      case 'focus': {
        const method = operation.method === 'press' ? 'press' : 'type';
        return operation.withNavigation(method === 'press' && !options.noWaitAfter, () =>
          operation.keyboard(method, operation.args[0] as string, options),
        );
      }
      case 'click':
        // With no point to click, the checkbox is already in the wanted state.
        if (!met.value || (await this.click(met, fastAction.checked, !options.noWaitAfter))) return;
        activity.actedAt = undefined;
        activity.awaited = undefined;
        return this.watchBesidePlaywright(goal);
    }
  }

  /** False if something slid under the pointer, and the click was swallowed. */
  private click({ world, value }: MetGoal, checked: boolean | undefined, waits: boolean): Promise<boolean> {
    const { operation } = this;
    return operation.withNavigation(checked === undefined && waits, async () => {
      await operation.click(value as ClickPoint);
      // A dialog or a navigation proves that the click landed, and may keep the page from answering.
      const release = (): Promise<AgentResult> => this.release(world, checked !== undefined);
      const answer = checked === undefined ? operation.unlessStalled(release) : release();
      const result = await operation.race(answer.catch(() => undefined));
      if (!result) release().catch(() => undefined);
      const { hit = true, checked: state = null } = result?.status === 'released' ? result : {};
      if (!hit || checked === undefined) return hit;
      // Playwright starts over when the box has left the document; it then finds its successor as it should be.
      if (state === null) await operation.original();
      else if (state !== checked) throw new Error('Clicking the checkbox did not change its state');
      return true;
    });
  }

  private release(world: AgentWorld, asksState: boolean): Promise<AgentResult> {
    return this.clock.ask(world, { kind: 'release', asksState });
  }
}
