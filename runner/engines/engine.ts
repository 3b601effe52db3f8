// What a worker needs from a kind of user, and gives to it.
import type { Definition, VisitTools } from '../journey/api.ts';
import type { Meter } from '../metrics/meter.ts';
import type { Activity } from '../metrics/response.ts';
import type { Ticket } from '../model/plan.ts';
import type { Source } from '../schedule/seeds.ts';

export interface VisitHost {
  ticket: Ticket;
  meter: Meter;
  /** This visit's numbers for one purpose. */
  stream(purpose: string): Source;
  /** A length of think time, as this person and this run stretch it. */
  scaled(ms: number): number;
  /** Thinks for exactly that long. */
  pause(ms: number): Promise<void>;
  /** Think time runs until the result is called. With `lastMs`, only that much of it turns out to be. */
  beginPause(): (lastMs?: number) => void;
  abandon(): Promise<never>;
  /** The engine broke, through no fault of the app's or the journey's. */
  interrupt(): void;
}

/** One visit's means of reaching the app. */
export interface Session {
  /** `tools` gives the tools for a part of the visit; each part has random numbers of its own. */
  run(journey: Definition, tools: (part: string) => VisitTools): Promise<void>;
  /** Completes activities with what the page knows. False if there is a page, but no way to ask it. */
  settle(activities: Activity[]): Promise<boolean>;
  close(failed: boolean): Promise<void>;
}

export interface Engine {
  open(host: VisitHost): Promise<Session>;
  close(): Promise<void>;
}
