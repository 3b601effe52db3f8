// Why a run was slow. Sentences hold the names of steps, probes and functions, so they must be shown as text.

export type FindingKind =
  /** The generator was saturated. It is then the only finding. */
  | 'generator'
  /** A process of the server's ended. */
  | 'crash'
  /** Nothing was answered for some seconds. */
  | 'freeze'
  | 'missing-index'
  | 'hot-function'
  | 'large-subscription'
  /** Meteor's live queries poll, or are not shared. */
  | 'observers'
  /** A session's calls wait for a slow one. */
  | 'blocking-call'
  | 'cpu'
  /** One process of several is full, and the others are not. */
  | 'hot-process'
  | 'gc'
  | 'files'
  /** Slow, with no probe busy. */
  | 'waiting'
  /** A fixed stall near 40 ms. */
  | 'nagle'
  /** After a disruption, the crowd's reconnecting slowed the app. */
  | 'reconnect-storm'
  /** The slow responses were those that waited a disruption out. */
  | 'disruption'
  /** Writes were answered quickly, and reached others late. */
  | 'delivery-lag'
  | 'fan-out'
  | 'response-drift'
  | 'memory-drift'
  | 'kept-sessions';

export interface Finding {
  kind: FindingKind;
  /** The probe that it is about, if it is about one. */
  probe: string | null;
  /** A sentence. */
  text: string;
  /** What was measured, a sentence each. */
  evidence: string[];
  /** The probe, run or change that would confirm it, in a sentence. */
  next: string;
}

export interface Slowdown {
  /** The step, or in a journey with no steps the call, that slowed first. */
  name: string;
  /** How many users there were when it began, and in which second. */
  users: number;
  second: number;
  /** The median, or p95 if only the tail slowed; and what that was when calmest, and in the slower half of the slow time. */
  of: 'p50' | 'p95';
  calmMs: number;
  slowMs: number;
}

/** The seconds of a run that had about the same number of users. */
export interface LoadPoint {
  users: number;
  seconds: number;
  /** Of what `Curve.name` names; null if none ended. */
  p50: number | null;
  p95: number | null;
  /** By probe, in percent of one core. One with no sample is absent. */
  cpu: Record<string, number>;
}

/** Response time and CPU against users. */
export interface Curve {
  /** The step or call whose times are given. */
  name: string;
  /** At most 24, by rising `users`. A constant load has one or two. */
  points: LoadPoint[];
}

export interface Diagnosis {
  /** A probe's name, or `generator`, `waiting`, `disruption`, `none` or `unknown`. */
  bottleneck: string;
  /** The answer, in a few sentences. Never empty. */
  text: string;
  /** Null if nothing got slower in the course of the run. */
  slowdown: Slowdown | null;
  /** The likeliest cause comes first. A run that did not slow down may have some too, such as a leak. */
  findings: Finding[];
  /** What the evidence leaves open, and the probe or run that would settle it, a sentence or two each. */
  open: string[];
  /** Null until something has been timed. */
  curve: Curve | null;
}
