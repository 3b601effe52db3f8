import { basename } from 'node:path';
import { scopes } from '../api/scope.ts';
import type { Interval, Labels, Meter, OpenCall, PageWork, LabelledMeter } from '../core/meter.ts';
import type { Recorder, VisitTags } from '../metrics/recorder.ts';
import { Repeats } from '../metrics/repeats.ts';
import { foldIds } from '../protocols/http/routes.ts';
import { HINDERED, unhinderedMetric } from '../metrics/samples.ts';
import type { CallStart } from '../core/calls.ts';
import type { Failure, Gauge } from '../core/events.ts';
import type { Note } from '../core/notes.ts';
import type { Plan, Scenario, VisitAssignment } from '../core/plan.ts';
import type { NetworkDelays } from '../core/response.ts';
import { PROTOCOLS } from '../protocols/index.ts';
import { MeteredCall, type CallHost, type FailedCall } from './calls.ts';
import type { Build } from './builds.ts';
import { BusySpans } from './contention.ts';
import { formatOf } from '../protocols/message-formats.ts';
import { Joining } from './joining.ts';
import { Outages } from './outages.ts';
import { reachOf } from './reach.ts';
import { VisitCodes } from './route-codes.ts';
import type { StepRun, Steps, StepWait } from './steps.ts';
import { Trail } from './trail.ts';
import { VisitValues } from '../redaction/values.ts';
import type { WorkerContext } from './context.ts';

const NO_LABELS = {};
const FIXED_NAMES = new Set(PROTOCOLS.flatMap(({ fixedNames = [] }) => fixedNames));
/** By protocol. The names are spelt out once: one that is put together for each message must be hashed for each. */
const TRAFFIC_METRICS = new Map(
  PROTOCOLS.map(({ name }) => [name, { messages: `${name}.messages`, bytes: `${name}.bytes` }]),
);
/** Characters of the app's answers that a visit holds, to know their values again. Protocol users come by the thousand. */
const HELD_TEXT = { browser: 2_000_000, light: 2_000_000, protocol: 16_000 };
const MAX_FAILED_CALLS = 1000;
/** A smaller delay of the generator's is within the clock's own error. */
const MIN_HINDRANCE_MS = 10;

/** Messages of one protocol, in both directions. A linked list: most visits have one, and a `Map` would weigh more. */
interface VisitTraffic {
  protocol: string;
  messages: number;
  bytes: number;
  next: VisitTraffic | undefined;
}

interface MeteredVisit {
  steps: Steps;
  readonly build: Build;
  readonly isCutShort: boolean;
}

/** Takes what is measured in one visit to the worker's recorder, and to the visit's trail. */
export class VisitMeter implements Meter, CallHost {
  readonly trail = new Trail();
  readonly tags: VisitTags;
  readonly values: VisitValues;
  readonly outages: Outages;
  readonly joining: Joining;
  /** Recognises a page's polling. Protocol users have none. */
  readonly repeats: Repeats | undefined;
  /** The failed calls that fail the run. */
  failedCalls: FailedCall[] | undefined;
  lastCallAt = 0;
  cutWriteFrom: number | undefined;
  private readonly codes: VisitCodes;
  private readonly recorder: Recorder;
  private readonly scenario: Scenario;
  private readonly busySpans: BusySpans | undefined;
  private reached: string[] | undefined;
  private traffic: VisitTraffic | undefined;
  private waits: Interval[] | undefined;

  constructor(
    private readonly context: WorkerContext,
    private readonly assignment: VisitAssignment,
    private readonly visit: MeteredVisit,
  ) {
    this.recorder = visit.build.recorder;
    this.outages = new Outages(context.disrupter.commands, this.recorder);
    this.scenario = context.plan.scenarios[assignment.scenario] as Scenario;
    this.tags = { scenario: this.scenario.name, warmup: assignment.warmup || undefined };
    this.codes = new VisitCodes(context.routes, assignment.id);
    this.values = new VisitValues(context.known, assignment.row, HELD_TEXT[this.scenario.kind], this.codes);
    this.joining = new Joining(this.scenario.kind !== 'protocol');
    this.repeats = this.scenario.kind !== 'protocol' ? new Repeats() : undefined;
    this.busySpans = this.scenario.kind !== 'protocol' ? new BusySpans() : undefined;
  }

  get plan(): Plan {
    return this.context.plan;
  }

  get isCutShort(): boolean {
    return this.visit.isCutShort;
  }

  get isReplay(): boolean {
    return this.scenario.keptAs !== undefined;
  }

  call(start: CallStart): OpenCall {
    const call = new MeteredCall(this, start, this.ownerOf(start.from, start.page));
    this.lastCallAt = start.from;
    if (start.isAwaited) this.addWait(call);
    return call;
  }

  /** Undefined if the user's network has added nothing since then. */
  networkDelaysSince(at: number): NetworkDelays | undefined {
    const latencyMs = this.scenario.network?.latencyMs;
    const offline = this.outages.offlineSince(at);
    return latencyMs === undefined && !offline ? undefined : { latencyMs, offline };
  }

  callFailed(call: FailedCall): void {
    this.failedCalls ??= [];
    if (this.failedCalls.length < MAX_FAILED_CALLS) this.failedCalls.push(call);
  }

  count(metric: string, labels: Labels = NO_LABELS, amount = 1): void {
    this.row(labels).count(metric, amount);
  }

  time(metric: string, labels: Labels, ms: number): void {
    this.row(labels).time(metric, ms);
  }

  timePage(metric: string, labels: Labels, ms: number, work: PageWork[]): void {
    const { busySpans, context } = this;
    const hindranceMs =
      (busySpans && context.contention?.delayOf(work.map((one) => busySpans.withoutIdling(one)))) ?? 0;
    if (hindranceMs < MIN_HINDRANCE_MS || labels.detail !== undefined) {
      this.time(metric, labels, ms);
      return;
    }
    this.time(metric, { ...labels, detail: HINDERED }, ms);
    this.time(unhinderedMetric(metric), labels, ms - hindranceMs);
  }

  busy(from: number, to?: number): void {
    this.busySpans?.add(from, to);
  }

  row(labels: Labels): LabelledMeter {
    return this.recorder.row(labels, this.tags);
  }

  message(protocol: string, labels: Labels, bytes: number): void {
    const metrics = TRAFFIC_METRICS.get(protocol);
    if (!metrics) throw new Error(`there is no protocol "${protocol}"`);
    const row = this.row(labels);
    row.count(metrics.messages);
    row.count(metrics.bytes, bytes);
    const traffic = this.trafficOf(protocol);
    traffic.messages++;
    traffic.bytes += bytes;
  }

  /** Records the visit's messages and bytes as one sample each. */
  recordTraffic(): void {
    for (let traffic = this.traffic; traffic; traffic = traffic.next) {
      this.time(`visit.${traffic.protocol}.messages`, NO_LABELS, traffic.messages);
      this.time(`visit.${traffic.protocol}.bytes`, NO_LABELS, traffic.bytes);
    }
  }

  gauge(gauge: Gauge, change: number): void {
    this.recorder.gauge(gauge, change);
  }

  fail(failure: Failure): void {
    this.recorder.fail({ ...failure, location: this.shown(failure.location) });
  }

  /** A `file:line` as the results give it. */
  shown(location: string | null): string | null {
    const { journey, keptAs } = this.scenario;
    const [, file = '', line] = (keptAs && /^(.*):(\d+)$/.exec(location ?? '')) || [];
    return basename(file) === basename(journey) ? `${keptAs}:${line}` : location;
  }

  note(note: Note): void {
    if (note.kind === 'password') this.values.rememberPassword(note.text);
    if (note.kind === 'call') this.joining.asked(note.from, note.to, note.name);
    else if (note.kind === 'wait') this.joining.met(note.to);
    else if (
      note.kind === 'message' &&
      note.direction === 'sent' &&
      !formatOf(note.protocol)?.isHeartbeat(note.text)
    )
      this.joining.asked(note.at, note.at);
    this.trail.add(note);
    const { sendNote } = this.context;
    const isRoute = note.kind === 'call' || note.kind === 'reply';
    sendNote?.(this.assignment.id, isRoute ? { ...note, name: this.likelyName(note.name) } : note);
  }

  value(source: 'keyboard' | 'app', text: string): void {
    if (source === 'keyboard') this.values.addTyped(text);
    else this.values.add(text);
  }

  name(kind: string, text: string): string {
    const { names, literals, plan } = this.context;
    const { values } = this;
    if (FIXED_NAMES.has(kind)) return names.admit(kind, text);
    if (kind === 'codes') return /^\d{1,3}$/.test(text) ? text : names.admit(kind, text, values.scrubCode);
    if (kind.endsWith('errors')) {
      const scrub = plan.evidence.values ? values.scrubSecrets : values.scrubText;
      return names.admit(kind, text, (name) => foldIds(scrub(name)));
    }
    // A name that the code spells out is the same for every visit. Scrubbing one that a row happens to contain would split its numbers.
    const isSpelt = literals.has(text) || text.split(' > ').every((part) => literals.has(part));
    if (isSpelt) return names.admit(kind, text);
    if (!text.includes('/')) return names.admit(kind, text, values.scrubName);
    if (names.isWanted(text)) return text;
    const name = this.codes.fold(values.scrubName(text), text);
    return this.codes.isProvisional(name) ? names.admitProvisional(kind, name) : names.admit(kind, name);
  }

  likelyName(name: string): string {
    return this.codes.guess(name);
  }

  reach(address: URL | string): void {
    for (const metric of reachOf(address, this.visit.build)) {
      if (this.reached?.includes(metric)) continue;
      this.reached = [...(this.reached ?? []), metric];
      this.count(metric);
    }
  }

  stepAt(at: number, page?: object): string | undefined {
    return this.visit.steps.ownerAt(at, page)?.name;
  }

  awaitServer(from: number): Interval {
    const wait = { from, to: undefined, owner: this.ownerOf(from, undefined) };
    this.addWait(wait);
    return wait;
  }

  openWaits(): Interval[] {
    return this.waits?.filter(({ to }) => to === undefined) ?? [];
  }

  input(at: number): void {
    this.repeats?.input(at);
    this.joining.acted(at);
    this.busy(at);
  }

  joined(at: number): void {
    this.joining.joined(at);
  }

  inputBetween(from: number, to: number): number | undefined {
    return this.repeats?.inputBetween(from, to);
  }

  private trafficOf(protocol: string): VisitTraffic {
    for (let known = this.traffic; known; known = known.next) if (known.protocol === protocol) return known;
    this.traffic = { protocol, messages: 0, bytes: 0, next: this.traffic };
    return this.traffic;
  }

  /** A call that a journey's own code makes belongs to that code's step. A page's must be placed by its time and tab. */
  private ownerOf(at: number, page: object | undefined): StepRun | undefined {
    const scope = page ? undefined : scopes.getStore();
    return scope?.visit === (this.visit as object)
      ? (scope.steps.at(-1) as StepRun | undefined)
      : this.visit.steps.ownerAt(at, page);
  }

  private addWait(wait: StepWait): void {
    const { kind, background } = this.scenario;
    this.visit.steps.addWait(wait);
    // A browser dates its own answers, and a background user is there for its load and not for its times.
    if (kind === 'protocol' && !background) this.context.delays.waitBegan(wait);
    if (kind !== 'protocol') this.waits = [...this.openWaits(), wait];
  }
}
