// Detects a browser or a page that hangs, by a ping that needs no work to answer.
import { valueWithin } from '../../core/clock.ts';

export const PING_INTERVAL_MS = 5000;
/** Once a visit has failed, a ping that is unanswered for this long is a hang. */
export const HUNG_SECONDS = 10;

/** The limit while no visit has failed. Up to the timeout a stall is only slowness, which the journey's waits measure. */
export function hungSecondsWithoutFailure(waitTimeoutMs: number): number {
  return Math.max(HUNG_SECONDS, Math.ceil(waitTimeoutMs / 1000));
}

/** An error is an answer too. Seconds are counted one by one, so that a stall of this process is only one of them. */
export async function getsNoAnswer(
  ping: Promise<unknown>,
  seconds: number,
  isExcused = (): boolean => false,
): Promise<boolean> {
  const answer = Promise.allSettled([ping]);
  for (let second = 0; second < seconds; second++) {
    if ((await valueWithin(1000, answer)) || isExcused()) return false;
  }
  return true;
}
