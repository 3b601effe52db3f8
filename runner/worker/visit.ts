import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Captured, Engine, Session, VisitHost } from '../engines/engine.ts';
import type { Definition } from '../journey/definition.ts';
import { followSystemClock, now, sleep, stamp } from '../journey/clock.ts';
import { describeError, locationOf } from '../journey/failure.ts';
import { beginActivity, never, scopes } from '../journey/scope.ts';
import { scrubber, type Scrub } from '../journey/scrub.ts';
import type { Meter } from '../metrics/meter.ts';
import type { Names } from '../metrics/names.ts';
import type { Recorder } from '../metrics/recorder.ts';
import { foldIds } from '../metrics/routes.ts';
import type { Failure, RunEvent } from '../model/events.ts';
import type { Pause, Plan, Scenario, Ticket } from '../model/plan.ts';
import { formatDuration } from '../outputs/format.ts';
import { drawFactor, drawPause } from '../schedule/pause.ts';
import { stream, type Source } from '../schedule/seeds.ts';
import { Steps, type StepOutcome } from './steps.ts';
import { toolmaker } from './tools.ts';
import type { VisitRecord } from '../model/evidence.ts';
import type { Note } from '../model/notes.ts';
import { sourceLine, type Evidence } from './evidence.ts';
import { Trail } from './trail.ts';

/** What all visits of a worker share. */
export interface Workplace {
  plan: Plan;
  journeys: Definition[];
  /** By scenario. */
  engines: Engine[];
  recorders: { app: Recorder; old: Recorder };
  evidence: Evidence;
  elapsedMs(): number;
  /** Set when someone follows the visits. */
  follow: ((visit: number, note: Note) => void) | undefined;
  names: Names;
  secrets: string[];
  /** The strings that the journeys' source spells out. */
  literals: ReadonlySet<string>;
  shared: unknown;
  emit(event: RunEvent): void;
}

/** One run of a journey, from its ticket to its outcome. */
export class Visit implements VisitHost {
  readonly meter: Meter;
  readonly url: string;
  private readonly recorder: Recorder;
  private readonly trail = new Trail();
  private readonly scenario: Scenario;
  private readonly steps: Steps;
  private readonly scrub: Scrub;
  private readonly speed: number;
  private readonly tags: { scenario: string; warmup?: true };
  private readonly over = new AbortController();
  private session: Session | undefined;
  private outcome: StepOutcome | undefined;
  private failure: Failure | undefined;
  private isRecorded = false;
  private thoughtMs = 0;

  constructor(
    private readonly place: Workplace,
    readonly ticket: Ticket,
  ) {
    const { plan, names } = place;
    const recorder = (this.recorder = place.recorders[ticket.old ? 'old' : 'app']);
    this.url = (ticket.old && plan.against?.url) || plan.url;
    this.scenario = plan.scenarios[ticket.scenario] as Scenario;
    this.tags = { scenario: this.scenario.name, ...(ticket.warmup && { warmup: true }) };
    this.scrub = scrubber(place.secrets, ticket.row);
    const { speedSigma, patience } = this.scenario.people;
    this.speed = speedSigma > 0 ? drawFactor(speedSigma, this.stream('speed')) : 1;
    this.meter = {
      count: (metric, labels, amount) => recorder.count({ metric, ...labels, ...this.tags }, amount),
      time: (metric, labels, ms) => recorder.time({ metric, ...labels, ...this.tags }, ms),
      gauge: (gauge, change) => recorder.gauge(gauge, change),
      note: (note) => {
        this.trail.add(note);
        place.follow?.(ticket.id, note);
      },
      name: (kind, text) => names.admit(kind, text, (name) => this.fitToStore(kind, name)),
      stepAt: (at) => this.steps.stepAt(at),
      awaitServer: (from) => this.steps.awaitServer(from),
    };
    this.steps = new Steps({
      visit: this,
      meter: this.meter,
      patienceMs: patience && drawPause(patience, this.stream('patience')),
      admit: (name) => this.meter.name('steps', name),
      giveUp: (error, step) => this.failIn(step, error),
      settle: async (activities) => (await this.session?.settle?.(activities)) ?? true,
    });
  }

  get isOver(): boolean {
    return this.outcome !== undefined;
  }

  /** `onBegin` is called when the journey's first line runs. */
  async run(onBegin: () => void): Promise<void> {
    const { plan, engines, journeys, shared } = this.place;
    const engine = engines[this.ticket.scenario] as Engine;
    followSystemClock();
    const session = (this.session = await engine.open(this));
    const beganAt = now();
    const startMs = this.place.elapsedMs();
    this.meter.note({ kind: 'begin', at: beganAt, scenario: this.scenario.name, row: this.ticket.row });
    if (!this.isOver) {
      onBegin();
      const tools = toolmaker(this, this.steps.step, plan.think, shared);
      scopes
        .run({ visit: this, steps: [] }, () =>
          session.run(journeys[this.ticket.scenario] as Definition, tools),
        )
        .then(() => this.steps.idle())
        .then(
          () => this.end('passed'),
          (thrown) => this.failIn(undefined, thrown),
        );
      await sleep(plan.visitTimeoutMs, this.over.signal);
      const limit = formatDuration(plan.visitTimeoutMs);
      this.fail(`The visit did not finish within ${limit} (--visit-timeout)`);
    }
    const durationMs = now() - beganAt;
    await this.steps.recorded();
    const wasPassed = this.outcome === 'passed';
    const isKept = this.isEvidence();
    const captured = isKept ? await session.capture?.() : undefined;
    await session.close(this.outcome === 'failed');
    // Closing rejects the calls that the journey never awaited; they must be heard of before it counts as passed.
    await nextTurn();
    await nextTurn();
    this.record(durationMs);
    this.testify({ beganAt, startMs, durationMs }, isKept || (wasPassed && this.isEvidence()), captured);
  }

  stream(purpose: string): Source {
    return stream(this.place.plan.seed, this.ticket.id, purpose);
  }

  scaled(ms: number): number {
    return ms * this.speed * this.place.plan.thinkScale;
  }

  async pause(ms: number, asked?: Pause): Promise<void> {
    if (this.isOver) return never();
    const end = this.beginPause(asked);
    await (ms > 0 ? sleep(ms, this.over.signal) : nextTurn());
    // After a visit that passed it may be a race's loser. If it was forgotten instead, what follows it will show that.
    if (this.isOver && this.outcome !== 'passed') return never();
    end();
  }

  beginPause(asked?: Pause): (lastMs?: number) => void {
    const pause = beginActivity('pause');
    return (lastMs) => {
      pause.ended = stamp();
      if (lastMs !== undefined)
        pause.began = { ...pause.ended, at: Math.max(pause.began.at, pause.ended.at - lastMs) };
      this.thoughtMs += pause.ended.at - pause.began.at;
      this.meter.note({ kind: 'think', from: pause.began.at, to: pause.ended.at, pause: asked });
    };
  }

  abandon(): Promise<never> {
    this.end('abandoned');
    return never();
  }

  fail(thrown: unknown): void {
    this.failIn(this.steps.current, thrown);
  }

  interrupt(): void {
    this.end('interrupted');
  }

  blame(thrown: unknown, step: string | undefined): void {
    if (!this.isOver) return this.failIn(step, thrown, ' (not awaited)');
    // After any other outcome, errors are just the echo of the visit being cut off.
    if (this.outcome !== 'passed') return;
    const failure = this.describe(thrown, step, ' (not awaited)');
    if (this.isRecorded)
      return this.place.emit({ type: 'stray', failure: { ...failure, warmup: undefined } });
    this.outcome = 'failed';
    this.failure = failure;
  }

  /** A name that the code spells out is the same for every visit. Scrubbing one that a row happens to contain would split its numbers. */
  private fitToStore(kind: string, name: string): string {
    if (/^(methods|subscriptions|collections|error codes)$/.test(kind)) return name;
    if (kind.endsWith('errors')) return foldIds(this.scrub(name));
    return name.split(' > ').every((part) => this.place.literals.has(part)) ? name : this.scrub(name);
  }

  private failIn(step: string | undefined, thrown: unknown, note = ''): void {
    if (this.isOver) return;
    this.failure = this.describe(thrown, step, note);
    this.end('failed');
  }

  private describe(thrown: unknown, step: string | undefined, note: string): Failure {
    return {
      ...this.tags,
      visit: this.ticket.id,
      count: 1,
      step: this.steps.originOf(thrown) ?? step ?? null,
      message: this.meter.name('errors', describeError(thrown) + note),
      location: locationOf(thrown),
    };
  }

  private end(outcome: StepOutcome): void {
    if (this.isOver) return;
    this.outcome = outcome;
    this.steps.cutOff(outcome);
    this.over.abort();
  }

  private record(durationMs: number): void {
    this.isRecorded = true;
    const stage = this.steps.enter(undefined);
    const step = this.outcome === 'passed' ? undefined : stage;
    this.meter.count(`visit.${this.outcome}`, { step });
    this.meter.time('visit.think', {}, this.thoughtMs);
    if (this.outcome !== 'interrupted') this.meter.time('visit', {}, durationMs);
    if (this.failure) this.recorder.fail(this.failure);
  }

  private isEvidence(): boolean {
    const { follow, evidence } = this.place;
    if (this.ticket.old) return false;
    return follow !== undefined || (this.failure !== undefined && evidence.admits(this.failure));
  }

  private testify(
    { beganAt, startMs, durationMs }: { beganAt: number; startMs: number; durationMs: number },
    isKept: boolean,
    captured: Captured | undefined,
  ): void {
    const { evidence, follow } = this.place;
    const { ticket, failure, outcome = 'interrupted' } = this;
    const waitedMs = Math.max(0, Math.round(durationMs - this.thoughtMs));
    const mayBeSlow = !failure && !ticket.old && !ticket.warmup && outcome !== 'interrupted';
    if (!isKept && !(mayBeSlow && evidence.isAmongSlowest(waitedMs))) return;
    const source = failure && sourceLine(failure.location);
    const tell = (): VisitRecord => ({
      id: ticket.id,
      user: ticket.user,
      scenario: this.scenario.name,
      rowIndex: ticket.rowIndex,
      outcome,
      startMs: Math.round(startMs),
      durationMs: Math.round(durationMs),
      waitedMs,
      ...this.trail.tell(beganAt, this.scrub),
      ...(failure && {
        failure: {
          step: failure.step,
          message: failure.message,
          location: failure.location,
          source: source ? this.scrub(source) : null,
        },
      }),
    });
    if (!isKept) return evidence.keepSlow(waitedMs, tell);
    const record = tell();
    evidence.keep(record, captured);
    follow?.(ticket.id, { kind: 'end', at: now(), record });
  }
}
