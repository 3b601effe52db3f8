// Pairs one connection's events with their acknowledgements, and reports each pair as a call.
import type { CallEnd } from '../../core/calls.ts';
import { getOrCreate } from '../../core/maps.ts';
import type { Meter, OpenCall } from '../../core/meter.ts';
import { BLAME_MS, type Sent } from '../common/late-refusals.ts';
import type { ConnectionInfo } from '../common/tracker.ts';
import { nameOfEvent } from './names.ts';
import { isErrorFirst, refusalOfAck, refusalOfEvent } from './refusal.ts';

/** A page that has this many events open gets no answers, so the oldest are given up. */
const MAX_OPEN = 10_000;

function keyOf(namespace: string, id: number): string {
  return `${namespace},${id}`;
}

export class OpenEvents {
  private readonly open = new Map<string, OpenCall>();
  /** The latest event that asked for no acknowledgement, until it is refused. */
  lastEmit: (Sent & { namespace: string }) | undefined;

  /** `isListening` says whether a protocol journey would be told of a failure. */
  constructor(
    private readonly info: Pick<ConnectionInfo, 'isOwn' | 'page' | 'learnt'>,
    private readonly meter: Meter,
    private readonly isListening: () => boolean,
  ) {}

  get calls(): Iterable<OpenCall> {
    return this.open.values();
  }

  begin(namespace: string, id: number, event: string, at: number): void {
    const key = keyOf(namespace, id);
    const [oldest = key] = this.open.size < MAX_OPEN ? [] : this.open.keys();
    for (const replaced of [key, oldest]) this.take(replaced)?.end({ to: at, outcome: 'unanswered' });
    this.open.set(key, this.call(namespace, event, at, true));
  }

  /** The code of the refusal that an acknowledgement is, if it is one. It learns how that event answers. */
  judge(namespace: string, id: number, args: unknown[]): string | undefined {
    const name = this.open.get(keyOf(namespace, id))?.labels.name;
    if (name === undefined) return undefined;
    const errorFirst = getOrCreate(this.info.learnt, 'socketio.errorFirst', () => new Set()) as Set<string>;
    if (isErrorFirst(args)) errorFirst.add(name);
    return refusalOfAck(args, errorFirst.has(name));
  }

  acknowledge(namespace: string, id: number, refusal: string | undefined, at: number): void {
    const call = this.take(keyOf(namespace, id));
    if (refusal === undefined) call?.end({ to: at, outcome: 'ok' });
    else call?.end({ to: at, outcome: 'error', code: refusal, isReported: this.isListening() });
  }

  /** Fails the latest emit, if this event of the server's refuses it. */
  blame(namespace: string, event: unknown[], at: number): void {
    const sent = this.lastEmit;
    if (sent?.namespace !== namespace || at - sent.from > BLAME_MS) return;
    const code = refusalOfEvent(event, sent.name);
    if (code === undefined) return;
    this.lastEmit = undefined;
    this.call(namespace, sent.name, sent.from, false).end({ to: at, outcome: 'error', code, isTimed: false });
  }

  /** The protocol journey's timeout has run out. */
  giveUp(namespace: string, id: number, at: number): void {
    this.take(keyOf(namespace, id))?.end({ to: at, outcome: 'unanswered', isReported: this.isListening() });
  }

  /**
   * No answer can come any more in that namespace, or in any. If `isLost`, the client still wanted them: Socket.IO does
   * not repeat an event on its next connection, so they are unanswered.
   */
  drop(namespace: string | undefined, at: number, isLost: boolean): void {
    for (const [key, call] of this.open) {
      if (namespace !== undefined && !key.startsWith(`${namespace},`)) continue;
      this.open.delete(key);
      if (isLost) call.end({ to: at, outcome: 'unanswered', isReported: this.isListening() });
      else call.cut(at);
    }
  }

  /** Counts what is a call only because it has failed. */
  fail(namespace: string, event: string, from: number, end: CallEnd): void {
    this.call(namespace, event, from, false).end({ ...end, isReported: this.isListening() });
  }

  private call(namespace: string, event: string, from: number, isAwaited: boolean): OpenCall {
    const { isOwn, page } = this.info;
    const name = nameOfEvent(this.meter, namespace, event);
    return this.meter.call({ kind: 'socketio.event', name, from, writes: true, isOwn, isAwaited, page });
  }

  private take(key: string): OpenCall | undefined {
    const call = this.open.get(key);
    this.open.delete(key);
    return call;
  }
}
