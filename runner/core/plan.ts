// A plan is plain data: it can be printed, sent to a worker and cut into slices.
import type { Allow } from './calls.ts';
import type { Disruption } from './disruptions.ts';
import type { GroupSeat } from './multiplayer.ts';
import type { ProbeSpec } from './probes.ts';
import type { FoundJourney, SuiteOptions } from './suite.ts';
import type { MachineInfo, Share } from './machines.ts';

export const MAX_USERS = 1_000_000;
export const MAX_VISITS = 1e9;
export const MAX_WORKERS = 256;
export const MAX_MACHINES = 1000;
export const MAX_REPEAT = 100;

export type Pause =
  | { kind: 'fixed'; ms: number }
  | { kind: 'uniform'; minMs: number; maxMs: number }
  | { kind: 'lognormal'; medianMs: number; p95Ms: number };

/** A straight line between two levels: users in a closed load, arrivals per second in an open one. */
export interface LoadStage {
  durationMs: number;
  from: number;
  to: number;
}

/** The last stage's level holds until the load ends. */
export interface UsersShape {
  kind: 'users';
  stages: LoadStage[];
  paceMs: number;
  /** Each user makes one visit and leaves. */
  once: boolean;
}

export type OpenShape =
  | { kind: 'rate'; stages: LoadStage[]; spacing: 'even' | 'poisson' }
  | { kind: 'burst'; people: number; overMs: number; frontMs: number; tailMs: number }
  | { kind: 'replay'; timesMs: number[]; speed: number; scale: number; path: string; sha256: string };

export interface Load<Shape = UsersShape | OpenShape> {
  shape: Shape;
  /** When it begins, from the start of the run. */
  startMs: number;
  /** The load starts no visit after `durationMs`, and no more than `visits`. Null means no limit. */
  durationMs: number | null;
  visits: number | null;
  /** An arrival that finds this many of the load's visits in progress is dropped. */
  maxUsers: number | null;
}

export type DataMode = 'unique' | 'user' | 'cycle' | 'random';

export interface DataSource {
  path: string;
  sha256: string;
  rows: number;
  mode: DataMode;
}

export interface People {
  /** σ of the lognormal factor on each visit's pauses; 0 when all are alike. */
  speedSigma: number;
  patience: Pause | null;
  /** The share of users who come back with their cache and storage. */
  returning: number;
}

export interface Network {
  latencyMs: number;
  downloadKbps: number;
  uploadKbps: number;
}

export interface Scenario {
  name: string;
  /** The kind of user that makes its visits. */
  kind: FoundJourney['kind'] | 'light';
  journey: string;
  /** What results call the journey's file, if it is a temporary one of which the run keeps a copy. */
  keptAs?: string;
  /** The name of the journey or test, which tells it from the others in its file. */
  test: string;
  /** The scenario only adds load: its steps stay out of the pooled ones. */
  background?: boolean;
  /** How many visits make it together. */
  group?: number;
  /** Indexes into the plan's `loads` and `data`. */
  load: number;
  data: number | null;
  weight: number;
  /** Playwright's context options. They may hold secrets, and are never stored. */
  use: Record<string, unknown>;
  device: string | null;
  network: Network | null;
  people: People;
}

export type Aggregate =
  'avg' | 'min' | 'max' | 'med' | 'count' | 'perSecond' | 'rate' | { percentile: number };
export type Operator = '<' | '<=' | '>' | '>=' | '==' | '!=';

export interface Threshold {
  /** The metric and the test, as the user wrote them. */
  metricText: string;
  testText: string;
  metric: string;
  tags: Partial<Record<'name' | 'scenario' | 'step' | 'probe', string>>;
  aggregate: Aggregate;
  operator: Operator;
  limit: number;
  /** From this time on, the run ends as soon as the threshold fails. */
  abortAfterMs?: number;
}

/** Host patterns, in which `*` stands for anything. With `allow`, every other host is blocked. */
export interface Hosts {
  block: string[];
  allow: string[] | null;
  /** Hosts that are the app's, beside the hosts of its URL's domain. */
  own?: string[];
  /** The origins that a Playwright suite is written for, where the run is aimed at another. Nothing may reach them. */
  replaced?: string[];
}

/** How the JSON messages of one WebSocket are read. A field may be a path, such as `meta.ref`, or `3` in a list. */
export interface SocketRule {
  /** The field that says what a message is. */
  name?: string;
  /** The field that a reply repeats. Every message that has it expects a reply, and no other does. */
  id?: string;
  /** The field that is set in a refusal. */
  error?: string;
  /** For messages without an id: the name of the reply, by the name of the message. No other message expects one. */
  replies?: Record<string, string>;
}

/** What a load's timing, and the identity of its visits, depend on. */
export interface Schedule {
  seed: string;
  loads: Load[];
  scenarios: Scenario[];
  data: DataSource[];
  warmupMs: number;
  /** Each visit is made twice, once to each of two builds. */
  isPaired?: boolean;
  /** With --max-duration: the loads last as long as that, but end from this time on once the comparison is decided. */
  minDurationMs?: number;
  /** The warm-up is a stretch of time, and not the visits that begin in it: all that ends after it counts. */
  isWindowed?: boolean;
  /** The ids and the one-time rows that earlier runs of a series have used. */
  skip?: { visits: number; rows: number };
}

export interface Plan extends Schedule {
  url: string;
  think: Pause;
  thinkScale: number;
  waitTimeoutMs: number;
  visitTimeoutMs: number;
  graceMs: number | null;
  hosts: Hosts;
  probes: Record<string, ProbeSpec>;
  thresholds: Threshold[];
  allow: Allow;
  /** By the socket's path, in which `*` stands for anything. */
  websocket?: Record<string, SocketRule>;
  evidence: { values: boolean; screenshots: boolean };
  /** The names under which saved keys are checked. */
  audits?: string[];
  /** Set if the app's own count of participants is checked. */
  countsStored?: true;
  /** In the order of their times. */
  disruptions?: Disruption[];
  /** The run has a dashboard, from which its users can be disrupted. */
  isSteerable?: boolean;
  /** Set if a comparison follows the load, with --baseline or --against. */
  comparison?: { allowMismatch: boolean };
  allowSaturation: boolean;
  fastPath: boolean;
  workers: number;
  suite: SuiteOptions;
  localAddresses: string[];
  /** The build that the app is compared with. */
  against?: { url: string; probes: Record<string, ProbeSpec> };
  machines?: MachineInfo[];
  trace: boolean;
  headed: boolean;
  /** Workers send every note of every visit, for `busload try` and the recorder. */
  sendsAllNotes: boolean;
}

/** One of `of` equal parts of a plan. */
export interface Slice {
  index: number;
  of: number;
  /** By load: the machine's share, which its slices divide. Absent when there is one machine. */
  shares?: Share[];
}

/** The coordinator's permission to make one visit, and who that visit is. */
export interface VisitAssignment {
  id: number;
  user: number;
  scenario: number;
  warmup: boolean;
  row: Record<string, string>;
  rowIndex: number | null;
  group?: GroupSeat;
  /** The visit goes to the plan's `against`. The visit to the app itself has the same id. */
  old?: true;
}
