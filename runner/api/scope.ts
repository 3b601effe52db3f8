// Which visit and step the running code belongs to. Many visits share a worker, and their code interleaves.
import { AsyncLocalStorage } from 'node:async_hooks';
import type { Meter } from '../core/meter.ts';
import type { Activity, Reached } from '../core/response.ts';
import { stamp } from '../core/clock.ts';
import type { MultiplayerHost } from './multiplayer.ts';
import type { PlaywrightSettings } from './playwright-settings.ts';

/** A visit, as the code that runs in it can reach it. */
export interface ScopedVisit {
  readonly isOver: boolean;
  readonly meter?: Pick<Meter, 'reach' | 'value' | 'note' | 'joined'>;
  readonly multiplayer?: MultiplayerHost;
  /** Set for a visit in a browser. */
  playwrightSettings?: PlaywrightSettings;
  saveAnswer?(name: unknown, key: unknown): void;
  /** Fails the visit, whatever its code is doing. */
  fail?(error: Error): void;
  /** Fails the visit with an error that nothing awaited. */
  failUnawaited(thrown: unknown, step: string | undefined): void;
}

export interface Scope {
  visit: ScopedVisit;
  /** Outermost first. */
  steps: readonly { name: string; activities: Activity[] }[];
  /** The activities of each `delivery.send` and `delivery.receive` that is running. */
  deliveries?: readonly Activity[][];
  /** The call of Playwright's API that the running code is a part of. */
  activity?: Activity;
  /** Called, maybe more than once, when that call's element is ready. `reached` is when, if the page has told. */
  onReady?(activity: Activity, reached?: Reached): void;
}

/** Thrown out of a test that has skipped itself. The steps that it leaves halfway have no time to record. */
export class Skip extends Error {
  readonly #isSkip = true;

  /** Unlike `instanceof`, this cannot throw, whatever a journey has thrown. */
  static is(thrown: unknown): boolean {
    return typeof thrown === 'object' && thrown !== null && #isSkip in thrown;
  }
}

export const scopes = new AsyncLocalStorage<Scope | undefined>();

/** Notes, in every step that is running, that the journey has begun to await something. */
export function beginActivity(kind: Activity['kind'], scope = scopes.getStore()): Activity {
  const activity = { kind, began: stamp() };
  for (const { activities } of scope?.steps ?? []) activities.push(activity);
  if (scope?.deliveries) for (const activities of scope.deliveries) activities.push(activity);
  return activity;
}

/** Tells a running `delivery.receive` when the message came that a protocol user's wait has just been given. */
export function noteArrival(at: number, quietMs = Infinity): void {
  const deliveries = scopes.getStore()?.deliveries;
  if (!deliveries) return;
  const began = stamp();
  for (const activities of deliveries)
    activities.push({ kind: 'wait', began, ended: began, awaited: { at, exact: true, quietMs } });
}

/** Runs calls that the steps must not take for waits of their own. */
export function outsideSteps<Value>(calls: () => Promise<Value>): Promise<Value> {
  const scope = scopes.getStore();
  return scopes.run(scope && { ...scope, steps: [] }, calls);
}

/**
 * What a journey gets from any call once its visit is over. A rejection would not stop it: code that catches
 * errors and tries again would spin for the rest of the run.
 */
export function haltJourney(): Promise<never> {
  // After a visit that passed, this is code that the journey set off and forgot, whose errors would go unseen.
  const scope = scopes.getStore();
  scope?.visit.failUnawaited(new Error('The journey returned while this was still to run'), undefined);
  return new Promise(() => undefined);
}
