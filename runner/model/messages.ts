// What coordinator and workers say to each other. Internal.
import type { RunEvent } from './events.ts';
import type { Plan, Slice, Ticket } from './plan.ts';

/** A request to begin a visit: for an open load its nth arrival, for a closed one the next visit of its nth user. */
export interface Claim {
  load: number;
  nth: number;
  /** When the plan wanted it, from the start of the run. */
  dueMs: number;
}

export interface Assignment {
  plan: Plan;
  slice: Slice;
  browserPath: string;
  /** The coordinator removes it, also after a worker was killed. */
  tempDir: string;
}

export interface Readiness {
  journeyNames: string[];
  /** The custom counts that the journeys' source names: zero, if no visit counts them. */
  declaredCounts: string[];
  versions: Record<string, string>;
}

export type ToWorker =
  | ({ type: 'prepare' } & Assignment)
  /** `secrets` must reach no result file. */
  | { type: 'start'; epochMs: number; scenarioNames: string[]; shared: unknown; secrets: string[] }
  | { type: 'ticket'; request: number; ticket: Ticket | null }
  | { type: 'close-load'; load: number }
  /** Cut every visit off, and finish. */
  | { type: 'stop' };

export type FromWorker =
  | ({ type: 'ready' } & Readiness)
  | { type: 'refused'; message: string; hint: string | undefined }
  | ({ type: 'claim'; request: number } & Claim)
  | { type: 'release'; visit: number }
  /** Sent each second, even when empty, as a heartbeat. */
  | { type: 'events'; events: RunEvent[] }
  | { type: 'browser'; pid: number; running: boolean }
  | { type: 'fault'; stack: string }
  /** Its last visit has ended; and, once its browser is closed too, it has no more to say. */
  | { type: 'finished' }
  | { type: 'done' };

/** One end of the line between the coordinator and a worker. */
export interface Transport<In, Out> {
  send(message: Out): void;
  onMessage(listener: (message: In) => void): void;
  /** The other end has gone, for the reason given. */
  onClose(listener: (reason: string) => void): void;
}
