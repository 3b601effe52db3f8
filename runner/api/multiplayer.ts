// How visits play together: a journey's `group` and `delivery`.
import type { Duration } from '../core/duration.ts';
import { MAX_GROUP_SIZE } from '../core/multiplayer.ts';
import { scopes } from './scope.ts';
import type { Unchecked } from './unchecked.ts';

/** The visits that a journey with the option `group` is made by together. */
export interface Group {
  /** The same for all members, and unique in the run. */
  readonly id: number;
  /** From 1 to `size`. */
  readonly seat: number;
  readonly size: number;
  /** Waits until all members have come to this meeting. Resolves to the values that they brought, seat 1 first. */
  meet<Value = Unchecked>(name: string, value?: Value): Promise<Value[]>;
}

export type DeliveryKey = string | number;

export interface SendOptions {
  /** How many should receive it. */
  to?: number;
}

/** Times how long one visit's write takes to show for other visits. */
export interface Delivery {
  /** Runs `action`, which makes the write, and gives its value. The delivery is timed from the last input in it. */
  send<Value>(
    name: string,
    key: DeliveryKey,
    action: () => Value | Promise<Value>,
    options?: SendOptions,
  ): Promise<Value>;
  /** Runs `wait`, which awaits a write and returns its key, or the keys of several that came together. */
  receive<Seen extends DeliveryKey | DeliveryKey[] | null | undefined>(
    name: string,
    wait: () => Seen | Promise<Seen>,
  ): Promise<Seen>;
}

export interface LobbyOptions {
  /** Its name under `group.wait`. By default `others`. */
  name?: string;
  /** By default it waits for as long as another visit may still come. */
  timeout?: Duration;
}

/** Internal: what a visit has for playing with others. */
export interface MultiplayerHost {
  readonly group: Group;
  readonly delivery: Delivery;
  /** Times a wait in the app's lobby, and keeps it out of the running steps. */
  waitForOthers<Value>(wait: () => Promise<Value>, options?: LobbyOptions): Promise<Value>;
}

/** The running visit's `delivery`, for Playwright tests and helpers. Outside a run it only calls the functions. */
export const delivery: Delivery = {
  async send(name, key, action, options) {
    const own = scopes.getStore()?.visit.multiplayer?.delivery;
    return own ? own.send(name, key, action, options) : action();
  },
  async receive(name, wait) {
    const own = scopes.getStore()?.visit.multiplayer?.delivery;
    return own ? own.receive(name, wait) : wait();
  },
};

function refuseGroup(): never {
  throw new TypeError('This journey has no group. Give it the option { group: 3 }, after its function');
}

/** The `group` of a journey without that option. */
export const NO_GROUP: Group = Object.defineProperties({} as Group, {
  id: { get: refuseGroup },
  seat: { get: refuseGroup },
  size: { get: refuseGroup },
  meet: { value: refuseGroup },
});

export function checkGroupSize(owner: string, size: number | undefined): void {
  if (size === undefined || (Number.isInteger(size) && size >= 1 && size <= MAX_GROUP_SIZE)) return;
  throw new TypeError(`${owner}(): "group" is the number of its members, from 1 to 10,000`);
}
