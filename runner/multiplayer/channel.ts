// What is known of the deliveries of one name to one build of the app. It holds only recent ones.
import type { Route } from '../core/multiplayer.ts';
import type { GroupState } from './groups.ts';

/** A visit that has called `receive` with this name. */
export interface Listener {
  visit: number;
  route: Route;
  scenario: string;
  group: string | undefined;
  /** What was sent before this, it need not get. */
  sinceMs: number;
  /** From then on it had joined for certain. */
  readyMs: number;
  /** It was not behind with its reading at this time: something that came then was the next that it took. */
  caughtUpMs: number;
  hasReceived: boolean;
  leftMs: number | undefined;
  hasFailed: boolean;
}

/** A visit that has sent under this name. */
export interface Sender {
  visit: number;
  /** Those who have received from it, each with the time at which the latest of that was sent. */
  audience: Map<Listener, number>;
  openSends: number;
}

export interface Send {
  channel: Channel;
  key: string;
  sender: Sender;
  scenario: string;
  group: GroupState | undefined;
  to: number | undefined;
  fromMs: number;
  atMs: number;
  /** When the coordinator was told of it. */
  reportedMs: number;
  received: Set<Listener>;
  /** Those who waited for it in vain. True if that is only a guess, since nothing ties them to its sender. */
  awaitedBy: Map<Listener, boolean> | undefined;
  /** Those who have been counted as having missed it. */
  missedBy: Set<Listener> | undefined;
}

/** Something that a listener saw, whose send may be reported later. */
export interface Receipt {
  channel: Channel;
  listener: Listener;
  key: string;
  atMs: number;
  unsureUntilMs: number | undefined;
  sinceMs: number;
  readyMs: number;
  reportedMs: number;
}

/** A `receive` that got nothing. */
export interface VainWait {
  channel: Channel;
  listener: Listener;
  fromMs: number;
  toMs: number;
  sinceMs: number;
  isCut: boolean;
  reportedMs: number;
}

/** A slow delivery stands for what is usual for up to twice this long. */
const RECENT_MS = 30_000;

export class Channel {
  /** By visit. */
  readonly listeners = new Map<number, Listener>();
  readonly senders = new Map<number, Sender>();
  /** The sends that may still be received, in the order in which they were reported, and the same by key. */
  readonly sends = new Set<Send>();
  readonly sendsByKey = new Map<string, Set<Send>>();
  /** By key. */
  readonly unmatched = new Map<string, Set<Receipt>>();
  hasHadListeners = false;
  /** How many should have received the sends that were closed before anybody listened, by the sender's scenario. */
  readonly unheard = new Map<string, number>();
  private slowest = { period: 0, ms: 0, beforeMs: 0 };

  constructor(
    readonly name: string,
    readonly old: true | undefined,
  ) {}

  /** The longest that a recent delivery took. */
  get slowestMs(): number {
    return Math.max(this.slowest.ms, this.slowest.beforeMs);
  }

  noteTime(atMs: number, ms: number): void {
    const period = Math.floor(atMs / RECENT_MS);
    if (period > this.slowest.period) this.slowest = { period, ms, beforeMs: this.slowest.ms };
    else this.slowest.ms = Math.max(this.slowest.ms, ms);
  }
}

export function areMates({ group }: Send, listener: Listener): boolean {
  return group !== undefined && group.key === listener.group;
}

/** Whether it has neither received the send, nor been counted as having missed it. A sender's own copy is no delivery. */
export function lacks(listener: Listener, { sender, received, missedBy }: Send): boolean {
  return listener.visit !== sender.visit && !received.has(listener) && !missedBy?.has(listener);
}
