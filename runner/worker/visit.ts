import { NO_SESSION, type Engine, type EngineSession, type VisitHost } from '../engines/engine.ts';
import { MAX_TIMER_MS, now, stamp } from '../core/clock.ts';
import { endsWithItsOnlyThink, type Definition } from '../api/definition.ts';
import { describeError, locationOf } from '../core/failure.ts';
import { beginActivity, haltJourney, scopes } from '../api/scope.ts';
import { describeFailure, titleOf } from '../metrics/calls.ts';
import type { Activity } from '../core/response.ts';
import type { Failure } from '../core/events.ts';
import type { Pause, Scenario, VisitAssignment } from '../core/plan.ts';
import { formatDuration } from '../core/format.ts';
import { drawFactor, drawPause } from '../schedule/pause.ts';
import { seededStream, type RandomSource } from '../schedule/seeds.ts';
import { buildOf, type Build } from './builds.ts';
import { including, NONE, without } from './small-lists.ts';
import { VisitMeter } from './meter.ts';
import { Steps, type StepOutcome, type StepsHost } from './steps.ts';
import { tryReserveEvidence, keepEvidence } from './visit-evidence.ts';
import { doubtAnswers, saveAnswer } from './visit-answers.ts';
import { VisitMultiplayer } from './visit-multiplayer.ts';
import { recordOutcome } from './visit-outcome.ts';
import { twoTurns } from './two-turns.ts';
import { toolsFactory } from './tools.ts';
import type { WorkerContext } from './context.ts';

interface ThinkTimer {
  activity: Activity;
  asked: Pause | undefined;
  askedMs: number;
  timer: NodeJS.Timeout | undefined;
  resolve(): void;
}

/**
 * One run of a journey, from its assignment to its outcome. A worker may hold 20,000 that are mostly asleep, so one
 * waits with a timer and a callback, and not with signals or a chain of suspended functions.
 */
export class Visit implements VisitHost, StepsHost {
  readonly meter: VisitMeter;
  readonly steps: Steps;
  readonly build: Build;
  readonly patienceMs: number | null;
  session: EngineSession | undefined;
  isStopped = false;
  private readonly speed: number;
  private outcome: StepOutcome | undefined;
  /** Its message still holds the visit's values. Only what `scrubbed` makes of it may be stored. */
  private failure: Failure | undefined;
  private isRecorded = false;
  private hasAnswers = false;
  private beganAt = 0;
  private startMs = 0;
  private thoughtMs = 0;
  private thinking: readonly ThinkTimer[] = NONE;
  private deadline: NodeJS.Timeout | undefined;
  private onOver: (() => void) | undefined;
  /** Without a group, it is made on first use. */
  private others: VisitMultiplayer | undefined;

  constructor(
    private readonly context: WorkerContext,
    readonly assignment: VisitAssignment,
  ) {
    const { plan } = context;
    const { speedSigma, patience } = (plan.scenarios[assignment.scenario] as Scenario).people;
    this.build = buildOf(context.builds, assignment);
    this.speed = speedSigma > 0 ? drawFactor(speedSigma, this.stream('speed')) : 1;
    this.patienceMs = patience && drawPause(patience, this.stream('patience'));
    this.meter = new VisitMeter(context, assignment, this);
    this.steps = new Steps(this);
    this.others = assignment.group && new VisitMultiplayer(context, this);
  }

  get url(): string {
    return this.build.url;
  }

  get isOver(): boolean {
    return this.outcome !== undefined;
  }

  get isInterrupted(): boolean {
    return this.outcome === 'interrupted';
  }

  get isCutShort(): boolean {
    return this.outcome === 'interrupted' || this.outcome === 'failed';
  }

  get sendsAllNotes(): boolean {
    return this.context.sendNote !== undefined;
  }

  get multiplayer(): VisitMultiplayer {
    return (this.others ??= new VisitMultiplayer(this.context, this));
  }

  /** Starts the journey, which was due at `dueMs`. `onOver` is called when it ends, and must call `finish`. */
  async begin(dueMs: number, onOver: () => void): Promise<void> {
    const { plan, engines } = this.context;
    const { assignment, meter } = this;

    const gatheredMs = this.others?.member ? await this.others.member.gather() : 0;
    this.session = this.isOver ? NO_SESSION : await (engines[assignment.scenario] as Engine).open(this);
    this.beganAt = now();
    this.startMs = this.context.elapsedMs();
    const { row, group } = assignment;
    meter.note({ kind: 'begin', at: this.beganAt, scenario: meter.tags.scenario ?? '', row, group });
    if (this.isOver) {
      onOver();
      return;
    }
    this.onOver = onOver;
    meter.time('generator.delay', { name: 'start' }, this.startMs - dueMs - gatheredMs);
    this.deadline = setTimeout(timeOut, plan.visitTimeoutMs, this);
    this.runJourney(this.session);
  }

  /** Waits for the visit's open calls, closes its session, and records its outcome and its evidence. */
  async finish(): Promise<void> {
    const { context, assignment, meter, session, beganAt, startMs } = this;
    const durationMs = now() - beganAt;
    await this.steps.recorded();
    const isEngineBroken = this.outcome === 'failed' && session?.isBroken && (await session.isBroken());
    if (this.others) await this.others.finish(this.outcome === 'failed' && !isEngineBroken);
    if (isEngineBroken || this.others?.releasedBy) {
      this.outcome = 'interrupted';
      this.failure = undefined;
    }
    const isFailed = this.outcome === 'failed';
    if (isFailed) await session?.reportValues();
    const ownFailure = this.failure && this.scrubbed(this.failure);
    let isKept = tryReserveEvidence(context, this.build, ownFailure);
    const captured = isKept ? await session?.capture?.() : undefined;
    if ((await session?.stay()) === false && !isFailed) this.outcome = 'interrupted';
    await session?.close();
    // Closing rejects the calls that the journey never awaited; their errors must arrive before the visit counts as passed.
    await twoTurns();
    const cause = this.cause();
    const failure = ownFailure ?? (cause && this.scrubbed(cause));
    const { outcome = 'interrupted', idleMs } = this;
    const step = this.steps.enter(undefined);
    this.isRecorded = true;
    recordOutcome(meter, { outcome, step, failure, releasedBy: this.others?.releasedBy, durationMs, idleMs });
    if (this.hasAnswers && this.isCutShort)
      doubtAnswers(context, assignment, meter, this.isInterrupted ? beganAt + durationMs : undefined);
    isKept ||= !ownFailure && tryReserveEvidence(context, this.build, failure);
    const fullMessage = cause?.message ?? '';
    const ended = {
      assignment,
      build: this.build,
      meter,
      outcome,
      failure,
      fullMessage,
      beganAt,
      startMs,
      durationMs,
      idleMs,
    };
    keepEvidence(context, ended, isKept, captured);
  }

  stream(purpose: string): RandomSource {
    return seededStream(this.context.plan.seed, this.assignment.id, purpose);
  }

  scaled(ms: number): number {
    return ms * this.speed * this.context.plan.thinkScale;
  }

  pause(ms: number, asked?: Pause): Promise<void> {
    if (this.isOver) return haltJourney();
    return new Promise((resolve) => {
      const thinking: ThinkTimer = {
        activity: this.beginThink(asked ? ms : 0),
        asked,
        askedMs: ms,
        timer: undefined,
        resolve,
      };
      this.thinking = including(this.thinking, thinking);
      if (ms > 0) thinking.timer = setTimeout(wake, Math.min(MAX_TIMER_MS, Math.ceil(ms)), this, thinking);
      else setImmediate(wake, this, thinking);
    });
  }

  wake(thinking: ThinkTimer): void {
    clearTimeout(thinking.timer);
    if (!this.thinking.includes(thinking)) return;
    this.thinking = without(this.thinking, thinking);
    // The pause ends also when the visit is cut off, or its time would count as waiting.
    this.endPause(thinking.activity, thinking);
    // In a visit that has passed, this think either lost a race or was never awaited. Resuming it exposes the latter.
    if (!this.isOver || this.outcome === 'passed') thinking.resolve();
  }

  beginPause(isThink = false): (lastMs?: number) => void {
    const activity = isThink ? this.beginThink(this.context.plan.waitTimeoutMs) : beginActivity('pause');
    return (lastMs) => this.endPause(activity, undefined, lastMs);
  }

  timeOut(): void {
    const owedMs = this.others?.member?.takeWaitedMs() ?? 0;
    const limit = formatDuration(this.context.plan.visitTimeoutMs);
    if (owedMs > 0) this.deadline = setTimeout(timeOut, owedMs, this);
    else this.fail(`The visit did not finish within ${limit} (--visit-timeout)`);
  }

  abandon(): Promise<never> {
    this.end('abandoned');
    return haltJourney();
  }

  saveAnswer(name: unknown, key: unknown): void {
    if (this.isCutShort) return;
    if (saveAnswer(this.context, this.assignment, this.meter, name, key)) this.hasAnswers = true;
  }

  fail(thrown: unknown): void {
    this.failIn(this.steps.current, thrown);
  }

  failIn(step: string | undefined, thrown: unknown, note = ''): void {
    if (this.isOver) return;
    this.failure = this.describe(thrown, step, note);
    this.end('failed');
  }

  interrupt(): void {
    this.end('interrupted');
  }

  /** The run is ending. */
  stop(): void {
    this.isStopped = true;
    const idle = this.isOver || this.thinking.length === 0 ? undefined : this.idleKind();
    if (idle) this.meter.count('visit.resting', { detail: idle });
    this.interrupt();
  }

  failUnawaited(thrown: unknown, step: string | undefined): void {
    if (!this.isOver) {
      this.failIn(step, thrown, ' (not awaited)');
      return;
    }
    // After any other outcome, errors are only a result of the visit being cut off.
    if (this.outcome !== 'passed') return;
    const failure = this.describe(thrown, step, ' (not awaited)');
    if (this.isRecorded) {
      this.context.emit({ type: 'stray', failure: { ...this.scrubbed(failure), warmup: undefined } });
      return;
    }
    this.outcome = 'failed';
    this.failure = failure;
  }

  /** The time in which it thought, or waited for other people. */
  private get idleMs(): number {
    return this.thoughtMs + (this.others?.waits.totalMs ?? 0);
  }

  private runJourney(session: EngineSession): void {
    const { plan, journeys } = this.context;
    const tools = toolsFactory(this, this.steps.step, plan.think, this.build.shared);
    scopes
      .run({ visit: this, steps: NONE }, () =>
        session.run(journeys[this.assignment.scenario] as Definition, tools),
      )
      .then(this.returned.bind(this))
      .catch(this.failIn.bind(this, undefined));
  }

  private async returned(): Promise<void> {
    // The answer to a call that was not awaited may begin a step, and such a step may leave calls behind.
    await this.session?.drain?.();
    await this.steps.idle();
    await this.session?.drain?.();
    this.end('passed');
  }

  /** For a visit that is thinking. `last`: no work is left. `long`: it has been idle most of its time, as a held connection is. */
  private idleKind(): 'last' | 'long' | undefined {
    if (endsWithItsOnlyThink(this.context.journeys[this.assignment.scenario] as Definition)) return 'last';
    return now() - this.meter.lastCallAt > (now() - this.beganAt) / 2 ? 'long' : undefined;
  }

  /** If a step has sent an input, the page keeps snapshots for `watchedMs`, in which that input's result may come. */
  private beginThink(watchedMs: number): Activity {
    const step = scopes.getStore()?.steps[0];
    if (watchedMs > 0 && step?.activities.some(({ actedAt }) => actedAt !== undefined))
      this.session?.watchThink?.(watchedMs);
    return Object.assign(beginActivity('pause'), { isThink: true });
  }

  /** Why the visit failed; or else the first of its calls that fails the run. */
  private cause(): Failure | undefined {
    const [call] = this.meter.failedCalls ?? [];
    if (this.failure || !call) return this.failure;
    const { name, step, detail } = call.labels;
    return this.describe(
      `${titleOf(call.kind, name)} ${describeFailure(detail)}, and the visit went on`,
      step,
      '',
    );
  }

  private scrubbed(failure: Failure): Failure {
    // The names in the cause of a failed call are fit to store already.
    const isOfCall = failure !== this.failure && !this.isRecorded;
    const { names } = this.context;
    const message = isOfCall
      ? names.admit('errors', failure.message)
      : this.meter.name('errors', failure.message);
    return { ...failure, message };
  }

  private endPause(pause: Activity, thinking: ThinkTimer | undefined, lastMs?: number): void {
    pause.ended = stamp();
    if (lastMs !== undefined)
      pause.began = { ...pause.ended, at: Math.max(pause.began.at, pause.ended.at - lastMs) };
    this.thoughtMs += pause.ended.at - pause.began.at;
    this.meter.note({
      kind: 'think',
      from: pause.began.at,
      to: pause.ended.at,
      pause: thinking?.asked,
      askedMs: thinking?.askedMs,
    });
  }

  private describe(thrown: unknown, step: string | undefined, note: string): Failure {
    const { scenario = '', warmup } = this.meter.tags;
    return {
      scenario,
      warmup,
      visit: this.assignment.id,
      count: 1,
      step: this.steps.originOf(thrown) ?? step ?? null,
      message: describeError(thrown) + note,
      location: locationOf(thrown),
    };
  }

  private end(outcome: StepOutcome): void {
    if (this.isOver) return;
    this.outcome = outcome;
    clearTimeout(this.deadline);
    this.others?.end(outcome);
    this.steps.cutOff(outcome);
    for (const thinking of this.thinking) this.wake(thinking);
    this.onOver?.();
  }
}

function wake(visit: Visit, thinking: ThinkTimer): void {
  visit.wake(thinking);
}

function timeOut(visit: Visit): void {
  visit.timeOut();
}
