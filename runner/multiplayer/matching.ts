// Finds the send that a receipt is of. A key may be used again, in a later round or by another group.
import { areMates, lacks, type Receipt, type Send } from './channel.ts';

/** An error of up to this in a delivery's time does not make it unknown. */
export const TOLERANCE_MS = 25;

/** Of several, it is the oldest that was sent while the listener was there, in its group, and that it has not given up. */
export function sendOf({ channel, listener, key, atMs, sinceMs }: Receipt): Send | undefined {
  const sends = [...(channel.sendsByKey.get(key) ?? [])];
  const isPerGroup = sends.some(({ group }) => group !== sends[0]?.group);
  let best: { send: Send; rank: number } | undefined;
  for (const send of sends) {
    const { group, to = Infinity } = send;
    const isMate = areMates(send, listener);
    const isForOwnGroup = group !== undefined && (isPerGroup || to <= group.size);
    if (isForOwnGroup && !isMate && listener.group !== undefined) continue;
    if (send.fromMs > atMs + TOLERANCE_MS || !lacks(listener, send)) continue;
    const rank =
      4 * Number(send.atMs >= sinceMs) + 2 * Number(isMate) + Number(!send.awaitedBy?.has(listener));
    if (rank > (best?.rank ?? -1) || (rank === best?.rank && send.atMs < best.send.atMs))
      best = { send, rank };
  }
  return best?.send;
}
