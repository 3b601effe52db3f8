// What a worker needs from a kind of user, and gives to it.
import type { VisitTools } from '../api/journey.ts';
import type { Definition } from '../api/definition.ts';
import type { Meter } from '../core/meter.ts';
import type { Activity } from '../core/response.ts';
import type { Pause, VisitAssignment } from '../core/plan.ts';
import type { Source } from '../schedule/seeds.ts';

export interface VisitHost {
  assignment: VisitAssignment;
  /** The URL of the build that the visit goes to. */
  url: string;
  /** A run that compares two builds of the app keeps their users' cookies and caches apart by `index`. */
  readonly build: { index: number };
  meter: Meter;
  readonly isOver: boolean;
  readonly isInterrupted: boolean;
  /** It has failed, or was interrupted. */
  readonly isCutShort: boolean;
  /** The run is ending, and has no time left for the visit. */
  readonly isStopped: boolean;
  /** Someone hears every note of the visit. */
  readonly isFollowed: boolean;
  /** This visit's numbers for one purpose. */
  stream(purpose: string): Source;
  /** A length of think time, as this person and this run stretch it. */
  scaled(ms: number): number;
  /** Thinks for exactly that long. */
  pause(ms: number, asked?: Pause): Promise<void>;
  /** Time that is the user's runs until the result is called. With `lastMs`, only that much of it turns out to be. */
  beginPause(isThink?: boolean): (lastMs?: number) => void;
  abandon(): Promise<never>;
  /** Fails the visit for something that the journey need not be awaiting. */
  fail(error: Error): void;
  /** The engine broke, through no fault of the app's or the journey's. */
  interrupt(): void;
}

export interface EngineReports {
  browser(pid: number, running: boolean): void;
  /** The generator broke, which makes the run invalid. */
  lost(message: string): void;
  warn(message: string): void;
}

export interface Captured {
  screenshot?: Buffer;
  trace?: Buffer;
}

/** One visit's means of reaching the app. */
export interface Session {
  /** `tools` gives the tools for a part of the visit; each part has random numbers of its own. */
  run(journey: Definition, tools: (part: string) => VisitTools): Promise<void>;
  /** Resolves when the calls that the journey did not await have ended. */
  drain?(): Promise<void>;
  /** The visit is over, and stays for the calls that it began. False if the run ended while a write was still open. */
  stay(): Promise<boolean> | undefined;
  /** The user thinks for up to `ms` in a step, and what the step awaits next may come meanwhile. */
  watchThink?(ms: number): void;
  /** Tells the meter of the values that the visit holds and has not told of. Called before its text is stored. */
  tellValues(): Promise<void> | undefined;
  /** Completes activities with what the page knows. */
  settle?(activities: Activity[]): Promise<void>;
  /** Asked after a failure: whether the engine has broken, so that neither the app nor the journey is to blame. */
  isBroken?(): Promise<boolean>;
  /** What the visit looked like. Called before `close`, and only if the visit is kept as evidence. */
  capture?(): Promise<Captured>;
  close(): Promise<void> | undefined;
}

export interface Engine {
  readonly versions: Record<string, string>;
  /** Gets ready, before the run's clock starts. */
  start(): Promise<void>;
  open(host: VisitHost): Promise<Session>;
  /** The users leave, after the last visit. Resolves to what the user's code threw meanwhile. */
  finish?(): Promise<unknown[]>;
  close(): Promise<void>;
}
