import { setMaxListeners } from 'node:events';
import { describeError, locationOf } from '../journey/failure.ts';
import { scopes } from '../journey/scope.ts';
import { scrubber } from '../journey/scrub.ts';
import { Names } from '../metrics/names.ts';
import { Recorder } from '../metrics/recorder.ts';
import type { RunEvent } from '../model/events.ts';
import type { Assignment, Claim, FromWorker, ToWorker } from '../model/messages.ts';
import type { Ticket } from '../model/plan.ts';
import { follow } from './lanes.ts';
import type { Prepared } from './prepare.ts';
import { Visit, type Workplace } from './visit.ts';

const LOOP_CHECK_MS = 100;
/** After the second's end, so that its batch is whole. */
const FLUSH_OFFSET_MS = 5;

/** Runs one slice of a plan, and reports on it each second. */
export class Worker {
  private readonly place: Workplace;
  private readonly visits = new Set<Visit>();
  private readonly requests = new Map<number, (ticket: Ticket | null) => void>();
  private readonly closers: AbortController[];
  private readonly originMs: number;
  private events: RunEvent[] = [];
  private lastRequest = 0;
  private isStopping = false;

  constructor(
    private readonly assignment: Assignment,
    { engine, journeys, literals }: Prepared,
    { epochMs, scenarioNames, shared, secrets }: Extract<ToWorker, { type: 'start' }>,
    private readonly send: (message: FromWorker) => void,
  ) {
    const { plan, slice } = assignment;
    // From here on only the monotonic clock counts, so that a step of the system's clock moves no arrival.
    this.originMs = performance.now() - (Date.now() - epochMs);
    this.closers = plan.loads.map(() => new AbortController());
    setMaxListeners(0, ...this.closers.map(({ signal }) => signal));
    const wanted = new Set(plan.thresholds.flatMap(({ tags }) => [tags.name ?? [], tags.step ?? []].flat()));
    this.place = {
      plan: {
        ...plan,
        scenarios: plan.scenarios.map((one, index) => ({ ...one, name: scenarioNames[index] ?? one.name })),
      },
      journeys,
      engine,
      secrets,
      literals,
      shared,
      recorder: new Recorder(slice.index + 1, this.elapsedMs),
      names: new Names(wanted, (message) => this.emit({ type: 'warning', message })),
      emit: (event) => this.emit(event),
    };
  }

  readonly elapsedMs = (): number => performance.now() - this.originMs;

  /** Resolves when the slice's last visit has ended. */
  async run(): Promise<void> {
    const { plan, slice } = this.assignment;
    const stopWatching = this.watchLoop();
    this.reportEachSecond();
    const driver = { seed: plan.seed, slice, elapsedMs: this.elapsedMs, visit: this.visit.bind(this) };
    await Promise.all(
      plan.loads.map((load, index) =>
        follow(driver, load, index, (this.closers[index] as AbortController).signal),
      ),
    );
    stopWatching();
    this.flush();
  }

  grant(request: number, ticket: Ticket | null): void {
    this.requests.get(request)?.(ticket);
    this.requests.delete(request);
  }

  closeLoad(load: number): void {
    this.closers[load]?.abort();
  }

  stop(): void {
    this.isStopping = true;
    for (const closer of this.closers) closer.abort();
    for (const visit of this.visits) visit.interrupt();
  }

  /** Takes an error that nothing caught. It must run in the error's own asynchronous context. */
  uncaught(thrown: unknown): void {
    const scope = scopes.getStore();
    if (scope) return scope.visit.blame(thrown, scope.steps.at(-1)?.name);
    if (this.isStopping) return;
    const message = this.place.names.admit('errors', describeError(thrown), scrubber(this.place.secrets));
    const failure = { visit: 0, count: 1, scenario: '', step: null, message, location: locationOf(thrown) };
    this.emit({ type: 'stray', failure });
  }

  emit(event: RunEvent): void {
    this.events.push(event);
  }

  flush(): void {
    this.send({ type: 'events', events: [...this.place.recorder.flush(), ...this.events] });
    this.events = [];
  }

  private async visit(claim: Claim): Promise<boolean> {
    const request = ++this.lastRequest;
    const ticket = await new Promise<Ticket | null>((resolve) => {
      this.requests.set(request, resolve);
      this.send({ type: 'claim', request, ...claim });
    });
    if (!ticket) return false;
    const visit = new Visit(this.place, ticket);
    this.visits.add(visit);
    if (this.isStopping) visit.interrupt();
    await visit.run(() =>
      visit.meter.time('generator.delay', { name: 'start' }, this.elapsedMs() - claim.dueMs),
    );
    this.visits.delete(visit);
    this.send({ type: 'release', visit: ticket.id });
    return true;
  }

  private reportEachSecond(): void {
    const untilNextMs = 1000 - ((this.elapsedMs() + 1000) % 1000) + FLUSH_OFFSET_MS;
    setTimeout(() => {
      this.flush();
      this.reportEachSecond();
    }, untilNextMs).unref();
  }

  /** A blocked loop also counts for the checks that it swallowed, each in the second when it was due. */
  private watchLoop(): () => void {
    let lastMs = this.elapsedMs();
    const timer = setInterval(() => {
      const nowMs = this.elapsedMs();
      let dueMs = Math.min(nowMs, lastMs + LOOP_CHECK_MS);
      for (; dueMs <= nowMs; dueMs += LOOP_CHECK_MS) {
        const warmup = dueMs < this.place.plan.warmupMs || undefined;
        this.place.recorder.time({ metric: 'generator.delay', name: 'loop', warmup }, nowMs - dueMs, dueMs);
      }
      lastMs = nowMs;
    }, LOOP_CHECK_MS);
    return () => clearInterval(timer);
  }
}
