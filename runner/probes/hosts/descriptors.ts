// Counts the open files and sockets of this machine's processes. Linux only.
import { readdir } from 'node:fs/promises';
import { setImmediate } from 'node:timers/promises';
import { readLink } from './processes.ts';
import type { Descriptors } from './host.ts';

/** The coordinator hands out assignments meanwhile, so it reads no more links than this in one go. */
const LINKS_AT_ONCE = 250;
/** How many known links are read again each second. Reading all of 10,000 would take a seventh of a core, from the very app that is measured. */
const REREAD = 500;
const FORGET_MS = 60_000;

interface Known {
  /** By descriptor. */
  isSocket: Map<string, boolean>;
  turn: number;
  at: number;
}

const known = new Map<number, Known>();

/** A new descriptor is always read. Those that were open last time take turns, since a number may be used again. */
export async function descriptorsOf(pid: number): Promise<Descriptors | undefined> {
  const names = await readdir(`/proc/${pid}/fd`).catch(() => []);
  const at = performance.now();
  for (const [other, one] of known) if (at - one.at > FORGET_MS) known.delete(other);
  const { isSocket: before, turn = 0 } = known.get(pid) ?? {};
  const turns = Math.ceil(names.length / REREAD);
  const isSocket = new Map<string, boolean>();
  let reads = 0;
  let sockets = 0;
  for (const name of names) {
    let kind = Number(name) % turns === turn % turns ? undefined : before?.get(name);
    if (kind === undefined) {
      reads++;
      if (reads % LINKS_AT_ONCE === 0) await setImmediate();
      kind = readLink(`/proc/${pid}/fd/${name}`)?.startsWith('socket:');
    }
    if (kind !== undefined) isSocket.set(name, kind);
    if (kind) sockets++;
  }
  known.set(pid, { isSocket, turn: turn + 1, at });
  return isSocket.size > 0 ? { open: names.length, sockets } : undefined;
}
