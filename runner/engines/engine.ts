// The interface between a worker and an engine, which runs one kind of user.
import type { VisitTools } from '../api/journey.ts';
import type { Definition } from '../api/definition.ts';
import type { MultiplayerHost } from '../api/multiplayer.ts';
import type { Meter } from '../core/meter.ts';
import type { Activity } from '../core/response.ts';
import type { Pause, VisitAssignment } from '../core/plan.ts';
import type { RandomSource } from '../schedule/seeds.ts';

/** A visit, as its engine sees it. */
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
  /** Every note of the visit goes to the coordinator, as for `busload try` and `busload record`. */
  readonly sendsAllNotes: boolean;
  /** This visit's seeded random numbers for one purpose. */
  stream(purpose: string): RandomSource;
  /** A think time, multiplied by this person's speed and by `--think-scale`. */
  scaled(ms: number): number;
  /** Thinks for exactly `ms`. `asked` is the `think()` that it was drawn from. */
  pause(ms: number, asked?: Pause): Promise<void>;
  /**
   * Keeps the time out of the running steps until the returned function is called. If that is given `lastMs`, only
   * the last `lastMs` are kept out.
   */
  beginPause(isThink?: boolean): (lastMs?: number) => void;
  readonly multiplayer: MultiplayerHost;
  abandon(): Promise<never>;
  saveAnswer(name: unknown, key: unknown): void;
  /** Fails the visit for something that the journey need not be awaiting. */
  fail(error: Error): void;
  /** Ends the visit because the engine broke, through no fault of the app's or the journey's. */
  interrupt(): void;
}

/** What an engine reports about itself. */
export interface EngineReports {
  /** A browser has started or ended. The coordinator ends those that a worker leaves behind. */
  browser(pid: number, running: boolean): void;
  /** The generator broke, which makes the run invalid. */
  lost(message: string): void;
  warn(message: string): void;
}

/** Makes a `warn` that drops the repeats of a message. */
export function warnOnce(reports: EngineReports): (message: string) => void {
  const warned = new Set<string>();
  return (message) => {
    if (!warned.has(message)) reports.warn(message);
    warned.add(message);
  };
}

export interface Captured {
  screenshot?: Buffer;
  trace?: Buffer;
}

/** An engine's side of one visit: its browser context, or its connections. */
export interface EngineSession {
  /** `tools` gives the tools for a part of the visit; each part has random numbers of its own. */
  run(journey: Definition, tools: (part: string) => VisitTools): Promise<void>;
  /** Resolves when the calls that the journey did not await have ended. */
  drain?(): Promise<void>;
  /** The visit is over, and waits for the calls that it began. False if the run ended while a write was still open. */
  stay(): Promise<boolean> | undefined;
  /** The user thinks for up to `ms` in a step, and what the step awaits next may come meanwhile. */
  watchThink?(ms: number): void;
  /** Reports the app's values that the visit has seen to the meter, so that an error can be scrubbed of them. */
  reportValues(): Promise<void> | undefined;
  /** Replaces Node's times in a step's activities with the page's own. */
  settle?(activities: Activity[]): Promise<void>;
  /** Asked after a failure: whether the engine has broken, so that neither the app nor the journey is to blame. */
  isBroken?(): Promise<boolean>;
  /** Takes a screenshot and a trace. Called before `close`, and only if the visit is kept as evidence. */
  capture?(): Promise<Captured>;
  /** Breaks all of the user's connections. */
  disconnect?(): void;
  /** Going offline also breaks them. */
  setOffline?(isOffline: boolean): Promise<void> | undefined;
  /** Calls `onBegin` as it sets out, unless there is nothing to reload. Resolves when the new page has loaded. */
  reload?(onBegin: () => void): Promise<unknown>;
  close(): Promise<void> | undefined;
}

/** For a visit whose page could not be opened, and which has been interrupted. */
export const NO_SESSION: EngineSession = {
  run: () => Promise.resolve(),
  settle: () => Promise.resolve(),
  stay: () => undefined,
  reportValues: () => undefined,
  close: () => Promise.resolve(),
};

export interface Engine {
  readonly versions: Record<string, string>;
  /** Gets ready, before the run's clock starts. */
  start(): Promise<void>;
  open(host: VisitHost): Promise<EngineSession>;
  /** Runs the users' teardown after the last visit. Resolves to what it threw. */
  finish?(): Promise<unknown[]>;
  close(): Promise<void>;
}
