// Decides who has missed a delivery. A receiver does not say which key it waits for, and a sender does not say to whom
// it sends, so this goes by what each did. docs/reference/groups.md gives the rules in words.
import { areMates, lacks, type Channel, type Listener, type Send, type VainWait } from './channel.ts';

/** A `receive` that ended sooner than this has thrown, and not waited. */
const MIN_WAIT_MS = 100;
/** However quick deliveries are, one that is this late may still come. */
const PATIENCE_MS = { least: 1000, whenCut: 5000 };

/** How many more should get it, at most. */
function roomIn({ to = Infinity, received, missedBy }: Send): number {
  return to - received.size - (missedBy?.size ?? 0);
}

/** How many more should get it, at least. */
export function shortfallOf({ to = 1, received, missedBy }: Send): number {
  return Math.max(0, to - received.size - (missedBy?.size ?? 0));
}

function wasThere({ sinceMs, readyMs }: Listener, { atMs }: Send): boolean {
  return Math.max(sinceMs, readyMs) <= atMs;
}

/** Whether the wait went on for so long after the send that the delivery cannot just have been on its way. */
function outlasted({ listener, fromMs, toMs, isCut, channel }: VainWait, send: Send): boolean {
  const waitedMs = toMs - send.atMs;
  if (!isCut) {
    const leastMs = Math.min((toMs - fromMs) / 2, PATIENCE_MS.least);
    return waitedMs >= Math.max(leastMs, listener.hasFailed ? 0 : channel.slowestMs);
  }
  // It was released because another member gave up on this very delivery.
  const mateGaveUp = [...(send.awaitedBy?.keys() ?? [])].some(
    (other) => other.hasFailed && other.group !== undefined && other.group === listener.group,
  );
  return mateGaveUp || waitedMs >= Math.max(PATIENCE_MS.whenCut, 3 * channel.slowestMs);
}

/** How well a send fits a listener's wait: 0 not at all, and 1 as a guess. */
function fitOf(send: Send, listener: Listener): number {
  const awaited = send.awaitedBy?.size ?? 0;
  if (!lacks(listener, send) || send.awaitedBy?.has(listener) || roomIn(send) <= awaited) return 0;
  const latestMs = send.sender.audience.get(listener);
  // One that it has gone past is not what it waits for.
  if (latestMs !== undefined) return latestMs > send.atMs ? 0 : 4;
  const isShort = shortfallOf(send) > awaited;
  if (areMates(send, listener)) return isShort ? 4 : 3;
  if (send.group && listener.group !== undefined) return 0;
  return isShort ? 2 : 1;
}

/** Puts a wait down to the one send that it was most likely for: the oldest of those that fit best. */
export function explainWait(wait: VainWait): void {
  const { channel, listener, fromMs, toMs, sinceMs } = wait;
  if (toMs - fromMs < MIN_WAIT_MS) return;
  let best: { send: Send; fit: number } | undefined;
  for (const send of channel.sends) {
    const fit = send.atMs < sinceMs ? 0 : fitOf(send, listener);
    const isBetter = fit > (best?.fit ?? 0) || (fit === best?.fit && send.atMs < best.send.atMs);
    if (isBetter && outlasted(wait, send)) best = { send, fit };
  }
  if (best) (best.send.awaitedBy ??= new Map()).set(listener, best.fit === 1);
}

/** Those who are known to have missed it: they waited for it, or they went on to a later one of the same sender. */
export function knownToMiss(send: Send): Listener[] {
  const room = roomIn(send);
  if (room <= 0) return [];
  const found = new Set<Listener>();
  for (const [listener, isGuess] of send.awaitedBy ?? [])
    if (!isGuess || listener.hasFailed || (listener.leftMs !== undefined && !listener.hasReceived))
      found.add(listener);
  for (const [listener, latestMs] of send.sender.audience)
    if (latestMs > send.atMs && wasThere(listener, send)) found.add(listener);
  return [...found].filter((listener) => lacks(listener, send)).slice(0, room);
}

/** Whether somebody may yet receive it, or turn out to have missed it. */
export function isUndecided(send: Send): boolean {
  if (shortfallOf(send) > 0) return true;
  if (roomIn(send) <= 0) return false;
  const mayLack = (listener: Listener): boolean =>
    listener.leftMs === undefined && listener.sinceMs <= send.atMs && lacks(listener, send);
  return [...send.sender.audience.keys(), ...(send.awaitedBy?.keys() ?? [])].some(mayLack);
}

function isLongOverdue({ slowestMs }: Channel, ms: number): boolean {
  return ms > Math.max(PATIENCE_MS.least, 2 * slowestMs);
}

/**
 * How many of those that it is short of must have missed it, though it is not known who. Each listener that left, or
 * came late, within `nearMs` of it may have been one of them, and so excuses one.
 */
export function unnamedMisses(send: Send, nearMs: number): number {
  const { channel, group, atMs } = send;
  const short = shortfallOf(send);
  if (short === 0) return 0;
  if (group?.hasPassed) {
    const accounted = [...send.received, ...(send.missedBy ?? [])];
    const mates = accounted.filter((one) => areMates(send, one));
    return Math.min(short, group.size - 1 - mates.length);
  }
  let present = 0;
  let excused = 0;
  for (const listener of channel.listeners.values()) {
    const isOfOtherGroup = group && listener.group !== undefined && !areMates(send, listener);
    if (isOfOtherGroup || !lacks(listener, send)) continue;
    if (!wasThere(listener, send)) excused += Number(Math.abs(listener.sinceMs - atMs) < nearMs);
    else if (isLongOverdue(channel, listener.caughtUpMs - atMs)) present++;
    else if ((listener.leftMs ?? Infinity) > atMs - nearMs) excused++;
  }
  return Math.max(0, Math.min(present, short - excused));
}
