// The shape of summary.json. Times are ms, CPU is percent of one core, memory and traffic are bytes.

import type { AuditFault, AuditSummary } from './audit.ts';
import type { DisruptionSummary } from './disruptions.ts';
import type { Diagnosis } from './diagnosis.ts';
import type { ProbeSummary } from './probes.ts';
import type { Comparison } from './comparison.ts';
import type { LabelSummary, MachineSummary } from './machines.ts';

export type { ProbeSummary };

/**
 * With no sample, `count` is 0 and the rest are null: a zero would read as a measurement. A single figure is null if
 * the generator spoiled it.
 */
export interface Timing {
  count: number;
  min: number | null;
  mean: number | null;
  p50: number | null;
  p90: number | null;
  p95: number | null;
  p99: number | null;
  max: number | null;
}

export type Status = 'passed' | 'failed' | 'invalid' | 'interrupted';

/** `started` is the sum of the next four. `dropped` arrivals never started. */
export interface VisitsSummary {
  started: number;
  passed: number;
  failed: number;
  abandoned: number;
  interrupted: number;
  dropped: number;
  duration: Timing;
}

export interface Flow {
  messages: number;
  bytes: number;
}

export interface Traffic {
  sent: Flow;
  received: Flow;
}

export interface StepSummary {
  passed: number;
  failed: number;
  interrupted: number;
  /** From each input until the page reached the state that the journey awaited, on the page's clock. */
  response: Timing;
  /** The time that the step's function took, less think time. */
  wall: Timing;
  /** `response`, split into the time with a call or request outstanding, and the rest. */
  server: Timing;
  page: Timing;
  /** A third part: what a slow `network` or a time offline added. Only responses that had either are counted. */
  network?: Timing;
  /** How many of the responses rest on the driver's clock, because the page could not tell. */
  driverClock: number;
  /** What was called during the step, with totals over all its runs. */
  calls: {
    kind: 'method' | 'subscription' | 'http' | 'event' | 'message' | 'operation';
    name: string;
    count: number;
  }[];
  /** DDP traffic during the step, in total over all its runs. */
  ddp?: Traffic;
  socketio?: Traffic;
}

/** The calls of one kind and name. */
export interface CallSummary {
  calls: number;
  errors: number;
  errorCodes: Record<string, number>;
  unanswered: number;
  /** Cut off by a navigation or by the run's end, so that nobody knows how they ended. */
  cancelled?: number;
  /** Unanswered calls count with the time that they waited. */
  duration: Timing;
}

/** Its `duration` lasts until both `result` and `updated` have come. */
export interface MethodSummary extends CallSummary {
  result: Timing;
  updated: Timing;
  /** The size of the calls and their results. */
  bytes: number;
}

export interface SubscriptionSummary {
  calls: number;
  errors: number;
  errorCodes: Record<string, number>;
  unanswered: number;
  ready: Timing;
  /** What arrived while this was the session's oldest subscription that was not ready. */
  documents: number;
  bytes: number;
}

export interface SessionSummary {
  peak: number;
  opened: number;
  disconnects: number;
  reconnects: number;
  connect: Timing;
}

export interface DdpSummary {
  sessions: SessionSummary & {
    /** Lost sessions that the server resumed. They are in neither `opened` nor `reconnects`. Older runs lack it. */
    resumed?: number;
  };
  methods: Record<string, MethodSummary>;
  subscriptions: Record<string, SubscriptionSummary>;
  traffic: Traffic;
  perVisit: Traffic;
  /** Data messages received, by collection. */
  collections: Record<string, Flow>;
}

export interface SocketIoSummary {
  sessions: SessionSummary;
  /** Those that asked for an acknowledgement. */
  events: Record<string, CallSummary>;
  traffic: Traffic;
}

/** `messages` are events, and `bytes` the size of their data. */
export interface StreamSummary extends Flow {
  opened: number;
}

export interface RouteSummary {
  requests: number;
  failed: number;
  cached: number;
  statuses: Record<string, number>;
  bytes: number;
  duration: Timing;
}

/** The deliveries of one name. One send may be received, or missed, by many. */
export interface DeliverySummary {
  sent: number;
  received: number;
  missed: number;
  time: Timing;
  /** In a run on several machines: the most by which their clocks can have made a time wrong. */
  clockDoubtMs?: number;
}

export interface GroupsSummary {
  formed: number;
  /** Those in which a member failed or left. */
  broken: number;
  /** At meetings, and in the app's own lobbies. */
  wait: Timing;
  /** How many users found no full group. Absent if none. */
  unfilled?: number;
}

export interface GeneratorSummary {
  /** Whether the generator's own delays distorted the run. */
  saturated: boolean;
  saturatedSeconds: number;
  /** The cores that it may use. */
  cores: number;
  cpu: { mean: number | null; max: number | null };
  cpuMsPerVisit: number | null;
  memory: { max: number | null };
  /** How late a worker's 100 ms timer fires. */
  loopDelay: Timing;
  /** From a worker's sending a call to a page until the page begins it. */
  pageDelay: Timing;
  /** From when a visit was due until its journey's first line. */
  startDelay: Timing;
  /** About how many users of this journey the machine can carry, on 70% of its cores. */
  capacity: number | null;
}

export interface ErrorGroup {
  message: string;
  /** Null outside any step. */
  step: string | null;
  scenario: string;
  /** `file:line` in the journey. */
  location: string | null;
  count: number;
}

/** The calls of one name that went wrong in one way. */
export interface FailedCalls {
  kind:
    'http' | 'ddp.method' | 'ddp.subscription' | 'socketio.event' | 'websocket.call' | 'graphql.operation';
  name: string;
  code: string;
  count: number;
}

export interface ThresholdResult {
  metric: string;
  test: string;
  /** Null when there was no data, which fails. */
  value: number | null;
  /** How far the value is from the limit; negative if the threshold failed. */
  margin?: number | null;
  ok: boolean;
  /** How many times, calls, visits or readings the value rests on. */
  samples?: number;
  /** It would have failed, but the generator spoiled its figure. Its value is then null. */
  withheld?: true;
}

/** What has been measured, before any verdict. Visits that began in the warm-up are left out. */
export interface Measurements {
  visits: VisitsSummary;
  users: { peak: number };
  /** In the order of their first appearance. */
  steps: Record<string, StepSummary>;
  scenarios: Record<string, { visits: VisitsSummary; steps: Record<string, StepSummary> }>;
  warmup?: { visits: number; failed: number };
  /** Absent when the app spoke no DDP. */
  ddp?: DdpSummary;
  /** Each of these three is absent when the app did not speak it. */
  socketio?: SocketIoSummary;
  graphql?: { operations: Record<string, CallSummary>; traffic?: Traffic };
  websocket?: { calls: Record<string, CallSummary> };
  /** The traffic of WebSockets that carried none of DDP, Socket.IO and GraphQL. */
  websockets?: Traffic & { opened: number };
  /** Server-sent events: the streams that were opened, and the events that came on them. */
  sse?: { streams: Record<string, StreamSummary> };
  /** By method and route, such as `GET /survey/:id`. */
  http: Record<string, RouteSummary>;
  vitals: Partial<Record<'ttfb' | 'fcp' | 'lcp' | 'cls' | 'inp', Timing>>;
  video?: { startup: Timing; stalls: Timing };
  pageErrors: { kind: 'page' | 'console'; message: string; count: number }[];
  metrics: { counts: Record<string, number>; times: Record<string, Timing> };
  /** By name. The warm-up's answers count too. Absent until the app has been audited. */
  audit?: Record<string, AuditSummary>;
  /** Each of these two is absent when the journeys had none. */
  deliveries?: Record<string, DeliverySummary>;
  groups?: GroupsSummary;
  probes: Record<string, ProbeSummary>;
  generator: GeneratorSummary;
  /** Most frequent first. */
  errors: ErrorGroup[];
  warnings: string[];
}

/** The parts that come from counts and histograms alone, so that they can be worked out for a time range too. */
export type Tables = Omit<Measurements, 'users' | 'warmup' | 'probes' | 'generator' | 'errors' | 'warnings'>;

export interface Summary extends Measurements {
  format: 1;
  status: Status;
  /** Why the status is not `passed`, a sentence each. */
  reasons: string[];
  seed: string;
  startedAt: string;
  duration: number;
  thresholds: ThresholdResult[];
  /** The calls that fail the run, most frequent first. Absent if there are none. */
  failedCalls?: FailedCalls[];
  /** The first 200 lost and the first 200 duplicated answers of each audit by key. Absent if there are none. */
  auditFaults?: AuditFault[];
  /** Absent if there were none. */
  disruptions?: DisruptionSummary[];
  diagnosis: Diagnosis;
  comparison?: Comparison;
  /** In a run on several machines: by name, and by label such as `region=eu`. */
  machines?: Record<string, MachineSummary>;
  labels?: Record<string, LabelSummary>;
}
