// Runs a visit's steps, and records their times and its way through the funnel.
import type { EngineSession } from '../engines/engine.ts';
import type { Step } from '../api/journey.ts';
import { now, stamp } from '../core/clock.ts';
import { haltJourney, scopes, Skip, type Scope } from '../api/scope.ts';
import type { Interval, Meter, Wait } from '../core/meter.ts';
import {
  MIN_LAG_MS,
  pollingLagMs,
  stepTimes,
  withoutNetwork,
  type Activity,
  type NetworkDelays,
  type Stamp,
} from '../core/response.ts';
import { UNFINISHED } from '../metrics/samples.ts';
import { formatDuration } from '../core/format.ts';
import { parseDuration } from '../core/duration.ts';
import { ownerOf, waitsOf } from './attribution.ts';
import { including, NONE, without } from './small-lists.ts';

export type StepOutcome = 'passed' | 'failed' | 'interrupted' | 'abandoned';

/** One run of a step. */
export interface StepRun {
  name: string;
  parent: StepRun | undefined;
  began: Stamp;
  ended?: Stamp;
  activities: Activity[];
  timer?: NodeJS.Timeout;
}

/** `owner` is the innermost step that began the wait. */
export interface StepWait extends Wait {
  readonly owner: StepRun | undefined;
}

export type StepsHost = Scope['visit'] & {
  meter: Meter & { networkDelaysSince(at: number): NetworkDelays | undefined };
  patienceMs: number | null;
  session: EngineSession | undefined;
  failIn(step: string, error: Error): void;
};

/** How many ended steps are kept: enough to find the step of a late message, without growing with a long visit. */
const REMEMBERED = 500;

/** Spelt out once: a name that is put together for each step must be hashed for each. */
const COUNTS: Record<StepOutcome, string> = {
  passed: 'step.passed',
  failed: 'step.failed',
  interrupted: 'step.interrupted',
  abandoned: 'step.abandoned',
};

const isOpen = ({ to }: Interval): boolean => to === undefined;

/** The steps of one visit. */
export class Steps {
  private running = 0;
  /** In the order of their start. Those that have ended are of use only with a browser, which reports late. */
  private recent: readonly StepRun[] = NONE;
  private serverWaits: StepWait[] | undefined;
  private recording: Set<Promise<void>> | undefined;
  private thrownIn: Map<unknown, string> | undefined;
  private funnelStep: string | undefined;
  /** The top-level steps that the visit has entered. */
  private reached: readonly string[] = NONE;
  private onIdle: (() => void) | undefined;

  constructor(private readonly host: StepsHost) {}

  readonly step: Step = async (ownName, body, options) => {
    if (this.host.isOver) return haltJourney();
    if (typeof ownName !== 'string' || ownName.trim() === '' || typeof body !== 'function') {
      throw new TypeError("step() takes a name and a function: step('submit', async () => { … })");
    }
    const patienceMs =
      options?.patience === undefined ? this.host.patienceMs : parseDuration(options.patience, 'patience');
    const { steps: parents = NONE, deliveries } = scopes.getStore() ?? {};
    const parent = parents.at(-1) as StepRun | undefined;
    const began = stamp();
    const name = this.host.meter.name('steps', parent ? `${parent.name} > ${ownName}` : ownName);
    const step: StepRun = { name, parent, began, ended: undefined, activities: [], timer: undefined };
    this.running++;
    if (!parent) this.enter(name);
    this.recent = including(this.recent, step);
    if (this.recent.length > REMEMBERED + this.running)
      this.recent = without(this.recent, this.recent.find(({ ended }) => ended) as StepRun);
    if (patienceMs !== null) {
      this.enforcePatience(
        step,
        patienceMs,
        new Error(`Gave up: the step took longer than this user's patience`),
        options?.patience !== undefined,
      );
    }
    try {
      const value = await scopes.run({ visit: this.host, steps: including(parents, step), deliveries }, body);
      this.end(step, 'passed');
      return value;
    } catch (thrown) {
      if (Skip.is(thrown)) this.end(step, 'abandoned');
      this.thrownIn ??= new Map();
      if (!this.thrownIn.has(thrown)) this.thrownIn.set(thrown, name);
      this.end(step, 'failed');
      throw thrown;
    }
  };

  /** The innermost step that an error came out of. */
  originOf(thrown: unknown): string | undefined {
    return this.thrownIn?.get(thrown);
  }

  /** The innermost step that an event belongs to, by its time and its tab. */
  ownerAt(at: number, page?: object): StepRun | undefined {
    return ownerOf(this.recent, at, page);
  }

  addWait(wait: StepWait): void {
    this.forgetWaits();
    if (this.serverWaits) this.serverWaits.push(wait);
    else this.serverWaits = [wait];
  }

  /** Resolves when no step is running, also those that the journey did not await. */
  idle(): Promise<void> | undefined {
    return this.running > 0 ? new Promise((resolve) => (this.onIdle = resolve)) : undefined;
  }

  /** Ends the steps that are still running, innermost first. */
  cutOff(outcome: StepOutcome): void {
    for (const step of this.recent.toReversed()) this.end(step, outcome);
  }

  /** Resolves when the times of all ended steps are recorded. */
  recorded(): Promise<unknown> | undefined {
    return this.recording && Promise.all(this.recording);
  }

  /** Fails the visit once the step has waited for `patienceMs`, not counting think time. */
  private enforcePatience(step: StepRun, patienceMs: number, error: Error, isExact: boolean): void {
    const waitedMs = stepTimes(step.began, stamp(), step.activities, []).wall;
    if (waitedMs < patienceMs) {
      step.timer = setTimeout(
        () => this.enforcePatience(step, patienceMs, error, isExact),
        Math.max(20, patienceMs - waitedMs),
      );
      return;
    }
    if (isExact) error.message += ` of ${formatDuration(patienceMs)}`;
    this.host.failIn(step.name, error);
  }

  private end(step: StepRun, outcome: StepOutcome): void {
    if (step.ended) return;
    this.running--;
    clearTimeout(step.timer);
    step.ended = stamp();
    const { session } = this.host;
    if (!session?.settle) this.recent = without(this.recent, step);
    // Someone who chose to leave was not waiting any more, so the step has no time to record.
    if (outcome !== 'abandoned') this.settle(step, step.ended, outcome, session);
    this.forgetWaits();
    if (this.running === 0) this.onIdle?.();
  }

  /** Records the step once the page has given its times. The journey goes on meanwhile, so no parent step pays for this. */
  private settle(
    step: StepRun,
    ended: Stamp,
    outcome: StepOutcome,
    session: EngineSession | undefined,
  ): void {
    if (!session?.settle) {
      this.record(step, ended, outcome, step.activities);
      return;
    }
    const activities = [...step.activities];
    const asking = scopes.run(undefined, () =>
      Promise.all([session.settle?.(activities), outcome === 'failed' && session.isBroken?.()]),
    );
    const recording = asking.then(([, isBroken]) => {
      this.record(step, ended, isBroken ? 'interrupted' : outcome, activities);
      this.recording?.delete(recording);
      this.forgetWaits();
    });
    (this.recording ??= new Set()).add(recording);
  }

  /** A wait that has ended is of no use to a step that is yet to begin. */
  private forgetWaits(): void {
    if (this.running > 0 || this.recording?.size || !this.serverWaits) return;
    this.serverWaits = this.serverWaits.some(isOpen) ? this.serverWaits.filter(isOpen) : undefined;
  }

  /** How much sooner the step would have begun, had Playwright noticed the end of the one before it at once. */
  private latenessOf({ began, parent }: StepRun): number {
    const before = this.recent.findLast((one) => one.parent === parent && one.began.at < began.at);
    if (!before?.ended || Math.abs(began.at - before.ended.at) > MIN_LAG_MS) return 0;
    return pollingLagMs(before.began, before.ended, before.activities);
  }

  private record(step: StepRun, ended: Stamp, outcome: StepOutcome, activities: Activity[]): void {
    const { meter } = this.host;
    // Whatever made a step fail, the user waited until then.
    if (outcome !== 'passed') activities.push({ kind: 'wait', began: ended, ended, failed: true });
    const waits = waitsOf(step, this.serverWaits ?? NONE);
    const { response, wall, server, driverClock, pageWork, callWork } = stepTimes(
      step.began,
      ended,
      activities,
      waits,
      activities.length > 0 ? this.latenessOf(step) : 0,
    );
    const work = pageWork.length > 0 ? [...pageWork, ...callWork] : pageWork;
    const labels = { name: step.name, detail: outcome === 'passed' ? undefined : UNFINISHED };
    if (response === null) meter.count('step.untimed', { name: step.name });
    else {
      meter.timePage('step', labels, response, work);
      meter.timePage('step.page', labels, response - server, pageWork);
      const delays = meter.networkDelaysSince(step.began.at);
      const own = delays
        ? Math.min(
            server,
            stepTimes(step.began, ended, activities, withoutNetwork(waits, delays, ended.at)).server,
          )
        : server;
      meter.timePage('step.server', labels, own, callWork);
      if (delays) meter.time('step.network', labels, server - own);
    }
    meter.timePage('step.wall', labels, wall, work);
    const row = meter.row({ name: step.name });
    row.count(COUNTS[outcome]);
    if (response !== null && driverClock) row.count('step.driverClock');
    const failed = outcome !== 'passed';
    meter.note({ kind: 'step', name: step.name, from: step.began.at, to: ended.at, failed, response });
  }

  /** Moves the visit on in the funnel, where it stays at a top-level step until the next. Returns where it was. */
  enter(step: string | undefined): string | undefined {
    const { meter } = this.host;
    const left = this.funnelStep;
    this.funnelStep = step;
    if (left !== undefined) meter.count('visit.left', { step: left });
    if (step === undefined) return left;
    meter.count('visit.entered', { step });
    if (this.reached.includes(step)) return left;
    this.reached = including(this.reached, step);
    meter.count('visit.reached', { step });
    return left;
  }

  /** The innermost step that is running now. */
  get current(): string | undefined {
    return this.running > 0 ? this.ownerAt(now())?.name : undefined;
  }
}
