// How long a browser or a page may take to answer a question that needs no work.
import { within } from '../../core/clock.ts';

/** How often it is asked. */
export const PING_INTERVAL_MS = 5000;
/** Once something has failed, this much silence is a hang. */
export const HUNG_SECONDS = 10;

/** Until something fails, a long stall is slowness, which the journey's waits measure. */
export function idleHangSeconds(waitTimeoutMs: number): number {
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
    if ((await within(1000, answer)) || isExcused()) return false;
  }
  return true;
}
