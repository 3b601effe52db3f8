import { performance } from 'node:perf_hooks';
import { ignoreTurns, monotonicMs, valueWithin } from '../core/clock.ts';
import { describeError, locationOf } from '../core/failure.ts';
import { scopes } from '../api/scope.ts';
import { Names } from '../metrics/names.ts';
import { RouteWords } from '../metrics/route-words.ts';
import { payloadOf } from '../protocols/message-formats.ts';
import type { RunEvent } from '../core/events.ts';
import type { WorkerSetup, Claim, FromWorker, Handover, Steer, ToWorker } from '../core/messages.ts';
import type { VisitAssignment } from '../core/plan.ts';
import type { DisruptionOrder } from '../core/disruptions.ts';
import { Disrupter } from './disrupter.ts';
import { buildUrls, createBuilds } from './builds.ts';
import { CpuContention } from './contention.ts';
import { DelayMonitor } from './delays.ts';
import { ClaimBatcher, batchingPauseMs } from './claim-batcher.ts';
import { EvidenceStore } from './evidence.ts';
import { HeapTuner } from './heap.ts';
import { VisitScheduler } from './visit-scheduler.ts';
import { MultiplayerLink } from './multiplayer-link.ts';
import type { MultiplayerOrder } from '../core/multiplayer.ts';
import type { Prepared } from './prepare.ts';
import { watchNodeRequests } from './node-requests.ts';
import { blockSockets } from '../core/block-sockets.ts';
import { wordsIn } from './route-codes.ts';
import { TaskGroup } from './tasks.ts';
import { commonValues, VisitValues } from '../redaction/values.ts';
import { Visit } from './visit.ts';
import type { WorkerContext } from './context.ts';

/** Results are sent this long after each second ends, so that the second's batch is whole. */
const FLUSH_OFFSET_MS = 5;

/** How long the last deliveries wait for a first reading of the coordinator's clock. */
const CLOCK_MS = 30_000;

interface PendingClaim {
  claim: Claim;
  /** When the visit is to start: its due time, and its user's pause for batching. */
  startMs: number;
  resolve: (wasMade: boolean) => void;
  reject: (error: unknown) => void;
}

/** Runs one slice of a plan, and reports on it each second. */
export class Worker {
  private readonly context: WorkerContext;
  private readonly visits = new Set<Visit>();
  private readonly requests = new Map<number, PendingClaim>();
  private readonly heap = new HeapTuner();
  private readonly tasks = new TaskGroup();
  private readonly claims: ClaimBatcher;

  private readonly schedulers: VisitScheduler[];
  private readonly originMs: number;
  private events: RunEvent[] = [];
  private lastRequest = 0;
  private isStopping = false;

  constructor(
    workerSetup: WorkerSetup,
    { engines, journeys, literals, source }: Prepared,
    { monotonicMs: startsAt = monotonicMs(), shared, secrets }: Extract<ToWorker, { type: 'start' }>,
    private readonly send: (message: FromWorker) => void,
  ) {
    const { plan, slice } = workerSetup;
    const hasPages = plan.scenarios.some(({ kind }) => kind !== 'protocol');
    if (!hasPages) ignoreTurns();
    blockSockets(plan.hosts, (error) => scopes.getStore()?.visit.fail?.(error));
    watchNodeRequests();
    // Only the monotonic clock counts, so that a wrong system clock, or a step of it, moves no arrival.
    this.originMs = performance.now() - (monotonicMs() - startsAt);
    this.claims = new ClaimBatcher(send, this.elapsedMs);
    const schedulerHost = {
      seed: plan.seed,
      slice,
      tasks: this.tasks,
      elapsedMs: this.elapsedMs,
      visit: this.visit.bind(this),
    };
    this.schedulers = plan.loads.map((load, index) => new VisitScheduler(schedulerHost, load, index));
    const wanted = new Set(plan.thresholds.flatMap(({ tags }) => [tags.name ?? [], tags.step ?? []].flat()));
    const builds = createBuilds(plan, shared, slice.index + 1, this.elapsedMs, send);
    const [app] = builds;
    this.context = {
      plan,
      journeys,
      engines,
      known: {
        secrets,
        payloadOf,
        source,
        values: commonValues(buildUrls(plan), shared, source),
      },
      literals,
      builds,
      delays: new DelayMonitor(app.recorder, this.elapsedMs, plan.warmupMs),
      contention: hasPages && !plan.allowSaturation ? new CpuContention() : undefined,
      evidence: new EvidenceStore(workerSetup, send),
      disrupter: new Disrupter(plan, slice, this.visits, this.elapsedMs),
      multiplayer: new MultiplayerLink(send, this.elapsedMs),
      elapsedMs: this.elapsedMs,
      sendNote: plan.sendsAllNotes ? (visit, note) => send({ type: 'note', visit, note }) : undefined,
      names: new Names(wanted, (message) => this.emit({ type: 'warning', message })),
      routes: {
        words: new RouteWords(),
        spelt: wordsIn([source, ...buildUrls(plan), ...wanted, ...Object.keys(plan.allow)]),
        // At once, since it must arrive before anything that has the word.
        report: (sighting) => send({ type: 'events', events: [{ type: 'sighting', ...sighting }] }),
      },
      emit: (event) => this.emit(event),
    };
  }

  readonly elapsedMs = (): number => performance.now() - this.originMs;

  /** Resolves when the slice's last visit has ended. */
  async run(handover?: Handover): Promise<void> {
    this.context.delays.start();
    this.context.contention?.start();
    this.reportEachSecond();
    this.context.disrupter.start(handover?.atMs ?? 0);
    for (const scheduler of this.schedulers) scheduler.start(handover);
    await this.tasks.done;
    this.context.disrupter.stop();
    this.context.delays.stop();
    this.context.contention?.stop();
    for (const engine of new Set(this.context.engines))
      for (const thrown of (await engine.finish?.()) ?? []) this.uncaught(thrown);
    await valueWithin(CLOCK_MS, Promise.resolve(this.context.multiplayer.ready()));
    this.context.evidence.flush(this.elapsedMs(), true);
    this.flush();
  }

  /** Takes the coordinator's answer to a claim, and starts the visit if there is one. */
  assign(number: number, assignment: VisitAssignment | null): void {
    const request = this.requests.get(number);
    this.requests.delete(number);
    if (!request || !assignment) return request?.resolve(false);
    const visit = new Visit(this.context, assignment);
    this.visits.add(visit);
    if (this.isStopping) visit.stop();
    // Out of the journey's scope: a visit may be ended from within its own code, and its user's next must not inherit that.
    const finish = (): void => scopes.run(undefined, () => void this.finish(visit, number, request));
    const begin = (): void => void visit.begin(request.startMs, finish).catch(request.reject);
    const leftMs = Math.round(request.startMs - this.elapsedMs());
    if (leftMs > 0) setTimeout(begin, leftMs);
    else begin();
  }

  closeLoad(load: number): void {
    this.schedulers[load]?.close();
  }

  steer(order: Steer): void {
    this.schedulers[order.load]?.steer(order);
  }

  disrupt(order: DisruptionOrder): void {
    this.context.disrupter.handleOrder(order);
  }

  handleOrder(order: MultiplayerOrder): void {
    this.context.multiplayer.handleOrder(order);
  }

  stop(): void {
    this.isStopping = true;
    for (const scheduler of this.schedulers) scheduler.close();
    for (const visit of this.visits) visit.stop();
  }

  /** Takes an error that nothing caught. It must run in the error's own asynchronous context. */
  uncaught(thrown: unknown): void {
    const scope = scopes.getStore();
    if (scope) {
      scope.visit.failUnawaited(thrown, scope.steps.at(-1)?.name);
      return;
    }
    if (this.isStopping) return;
    const { scrubText } = new VisitValues(this.context.known, {}, 0);
    const message = this.context.names.admit('errors', describeError(thrown), scrubText);
    const failure = { visit: 0, count: 1, scenario: '', step: null, message, location: locationOf(thrown) };
    this.emit({ type: 'stray', failure });
  }

  emit(event: RunEvent): void {
    this.events.push(event);
  }

  flush(): void {
    const { builds, evidence, multiplayer } = this.context;
    for (const { answers } of builds) answers.flush();
    multiplayer.flush();
    this.claims.flush();
    evidence.flush(this.elapsedMs(), false);
    this.send({
      type: 'events',
      events: [...builds.flatMap(({ recorder }) => recorder.flush()), ...this.events],
    });
    this.events = [];
  }

  private visit(claim: Claim, lastVisitMs = 0): Promise<boolean> {
    const request = ++this.lastRequest;
    const startMs = claim.dueMs + batchingPauseMs(lastVisitMs, this.visits.size);
    this.claims.add({ type: 'claim', request, ...claim }, startMs);
    return new Promise((resolve, reject) => this.requests.set(request, { claim, startMs, resolve, reject }));
  }

  private async finish(visit: Visit, number: number, request: PendingClaim): Promise<void> {
    try {
      await visit.finish();
    } catch (error) {
      request.reject(error);
      return;
    }
    this.visits.delete(visit);
    const nowMs = this.elapsedMs();
    const loops = this.context.plan.loads[request.claim.load]?.shape.kind === 'users';
    this.claims.add(
      { type: 'release', request: number },
      nowMs + (loops ? batchingPauseMs(nowMs - request.startMs, this.visits.size) : 0),
    );
    request.resolve(true);
  }

  private reportEachSecond(): void {
    const untilNextMs = 1000 - ((this.elapsedMs() + 1000) % 1000) + FLUSH_OFFSET_MS;
    setTimeout(() => {
      this.flush();
      this.heap.tune(this.visits.size);
      this.reportEachSecond();
    }, untilNextMs).unref();
  }
}
