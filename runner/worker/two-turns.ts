import { setImmediate as nextTurn } from 'node:timers/promises';

let turning: Promise<void> | undefined;

/** Resolves after two turns of the event loop. The visits that end in the same turn share the promise. */
export function twoTurns(): Promise<void> {
  return (turning ??= nextTurn().then(() => {
    turning = undefined;
    return nextTurn();
  }));
}
