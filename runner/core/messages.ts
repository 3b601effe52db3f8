// What coordinator and workers say to each other. Internal.
import type { SavedAnswers } from './audit.ts';
import type { DisruptionOrder } from './disruptions.ts';
import type { RunEvent } from './events.ts';
import type { MultiplayerOrder, MultiplayerReport, Route } from './multiplayer.ts';
import type { Load, Plan, Slice, VisitAssignment } from './plan.ts';
import type { Note } from './notes.ts';
import type { FoundJourney, FoundSetUps, SuiteOptions } from './suite.ts';

/** A request to begin a visit: for an open load its nth arrival, for a closed one the next visit of its nth user. */
export interface Claim {
  load: number;
  nth: number;
  /** When the plan wanted it, from the start of the run. */
  dueMs: number;
  /** An arrival that was added from the dashboard. */
  extra?: true;
  /** It was added by a burst, and not by a new rate. */
  isOfBurst?: true;
  /** It was due while its worker was being replaced, and is only to be counted. */
  missed?: true;
}

/** A change to a load, made from the dashboard. A `hold` lasts until the next `follow`. */
export type Steer = { load: number; atMs: number } & (
  | { kind: 'hold' }
  /** With no `shape`, the load goes on as it was planned. */
  | { kind: 'follow'; shape?: Load['shape']; slice?: Slice }
  | { kind: 'add'; shape: Load['shape']; slice: Slice }
);

/** Where the replacement for a lost worker takes up its share of the load. */
export interface Handover {
  atMs: number;
  /** By load: the last arrival, or user who makes one visit, that was sent; and the dashboard's order that is in force. */
  progress: { lastNth: number; order?: Steer }[];
}

export interface WorkerSetup {
  plan: Plan;
  slice: Slice;
  /** Empty when no journey needs a browser. */
  browserPath: string;
  /** Empty when there are no light users. */
  lightpandaPath: string;
  /** The coordinator removes this folder, also after a worker was killed. */
  tempDir: string;
}

export interface Readiness {
  /** The custom counts that the journeys' source names. Each is reported as zero if no visit counts it. */
  declaredCounts: string[];
  versions: Record<string, string>;
}

export type ToWorker =
  /** Asks what the configs of Playwright specs want run around their tests. */
  | { type: 'find-set-ups'; files: string[]; suite: SuiteOptions }
  /** The files' own code must not reach the `replaced` origins. */
  | { type: 'inspect'; files: string[]; suite: SuiteOptions; replaced: string[] }
  | ({ type: 'prepare' } & WorkerSetup)
  /** `secrets` must reach no result file. `monotonicMs` is `epochMs` on the clock that a machine's processes share. */
  | {
      type: 'start';
      epochMs: number;
      monotonicMs?: number;
      shared: unknown;
      secrets: string[];
      handover?: Handover;
    }
  | { type: 'assignment'; request: number; assignment: VisitAssignment | null }
  | { type: 'close-load'; load: number }
  | ({ type: 'steer' } & Steer)
  | { type: 'disrupt'; order: DisruptionOrder }
  /** `route` is the rest of the way to the worker. */
  | { type: 'multiplayer'; route: Route; order: MultiplayerOrder }
  /** Cut every visit off, and finish. */
  | { type: 'stop' };

export type FromWorker =
  | ({ type: 'set-ups' } & FoundSetUps)
  | { type: 'found'; found: FoundJourney[][]; files: string[]; warnings: string[] }
  | ({ type: 'ready' } & Readiness)
  | { type: 'refused'; message: string; hint: string | undefined }
  | ({ type: 'claim'; request: number } & Claim)
  | { type: 'release'; request: number }
  | { type: 'note'; visit: number; note: Note }
  | ({ type: 'answers' } & SavedAnswers)
  /** Whoever passes it on puts the sender's number before `route`. */
  | { type: 'multiplayer'; route: Route; report: MultiplayerReport }
  /** A file for the run's `artifacts/`. */
  | { type: 'artifact'; name: string; base64: string }
  /** Sent each second, even when empty, as a heartbeat. */
  | { type: 'events'; events: RunEvent[] }
  | { type: 'browser'; pid: number; running: boolean }
  | { type: 'fault'; stack: string }
  /** The worker's last visit has ended. */
  | { type: 'finished'; atMs?: number }
  /** Its browser has closed too. This is its last message. */
  | { type: 'done' };

/** One end of the connection between the coordinator and a worker. */
export interface Transport<In, Out> {
  send(message: Out): void;
  onMessage(listener: (message: In) => void): void;
  /** The other end has gone, for the reason given. */
  onClose(listener: (reason: string) => void): void;
}
