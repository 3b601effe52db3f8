// A protocol journey's WebSocket. The journey says which messages are calls, so nothing is inferred but a missing `reply`.
import type { Pattern, WaitOptions } from '../../../api/messages.ts';
import { haltJourney } from '../../../api/scope.ts';
import type { SocketCallOptions, SocketConnection } from '../../../api/websocket.ts';
import { now } from '../../../core/clock.ts';
import type { OpenCall } from '../../../core/meter.ts';
import type { SocketRule } from '../../../core/plan.ts';
import { AwaitedCall } from '../../common/awaited-call.ts';
import { checkOptions, timeoutOf } from '../../common/client-helpers.ts';
import type { ClientHost } from '../../common/client.ts';
import { Inbox, matches } from '../../common/inbox.ts';
import { BLAME_MS, LINGER_MS } from '../../common/late-refusals.ts';
import { isOnlyStatus } from '../../common/refusal.ts';
import { bytesOf, type Direction, type Frame } from '../../common/tracker.ts';
import { habitsOf, type Habits, type ReceivedHabit } from '../habits.ts';
import { fieldsOf, readMessage, ruleFor, splitRecords, type Message } from '../messages.ts';
import { nameOfCall } from '../names.ts';
import { isDeclaredReply, replyNameOf } from '../rules.ts';
import { countFrame } from '../tracker.ts';
import { Link, type LinkOwner } from './link.ts';

interface SocketCall {
  message: Message;
  reply: Pattern | undefined;
  metered: OpenCall;
  awaited: AwaitedCall;
}

function frameOf(message: unknown): Frame {
  if (typeof message === 'string' || message instanceof Uint8Array) return message;
  if (message instanceof ArrayBuffer) return new Uint8Array(message);
  const json = JSON.stringify(message) as string | undefined;
  if (json === undefined)
    throw new TypeError('A message is text, bytes, or a value that can be written as JSON');
  return json;
}

export class JourneySocket implements SocketConnection, LinkOwner {
  readonly link: Link;
  readonly #host: ClientHost;
  readonly #rule: SocketRule | undefined;
  readonly #habits: Habits;
  readonly #inbox: Inbox<unknown>;
  readonly #calls = new Set<SocketCall>();
  /** The latest call whose reply was taken only because it came next, and that reply's kind. */
  #guess: { name: string | undefined; habit: ReceivedHabit } | undefined;
  #lastSent: { name: string | undefined; at: number } | undefined;

  /** `learnt` is shared by the visits of a scenario. */
  constructor(host: ClientHost, address: string, learnt: Map<string, unknown>) {
    this.#host = host;
    this.link = new Link(host, address, this);
    this.#rule = ruleFor(host.settings.websocket, this.link.url);
    this.#habits = habitsOf(learnt, this.link.route);
    this.#inbox = new Inbox(host);
  }

  send(message: unknown): void {
    if (this.#host.isOver) return;
    const at = now();
    if (!this.#write(message, at).isHeartbeat) this.#host.lingerUntil = at + LINGER_MS;
  }

  call<Reply>(given: unknown, options: SocketCallOptions = {}): Promise<Reply> {
    const host = this.#host;
    if (host.isOver) return haltJourney();
    checkOptions('call()', options, ['reply', 'name', 'timeout']);
    const timeoutMs = timeoutOf(options.timeout, host.settings.timeoutMs);
    const from = now();
    const message = this.#write(given, from);
    const metered = this.#begin(options.name ?? message.name, from);
    const awaited = new AwaitedCall(host, `Message "${metered.labels.name}"`, timeoutMs, () => {
      this.#calls.delete(call);
      metered.end({ to: now(), outcome: 'unanswered', isReported: !host.isOver });
      awaited.timedOut(
        call.reply === undefined ? '; if one came, say which message it is with { reply }' : '',
      );
    });
    const call = { message, reply: options.reply, metered, awaited };
    this.#calls.add(call);
    return awaited.promise as Promise<Reply>;
  }

  receive<Value>(pattern?: Pattern, options?: WaitOptions): Promise<Value> {
    return this.#inbox.take(
      `a message on ${this.link.route}`,
      (value) => matches(pattern, value),
      options,
    ) as Promise<Value>;
  }

  close(): void {
    void this.link.close();
  }

  received(frame: Frame, at: number): void {
    this.#track('received', frame, at);
    for (const record of splitRecords(frame)) {
      const message = readMessage(record, this.#rule);
      const habit = this.#habits.received(message.kind);
      habit.arrivals++;
      const call = this.#callOf(message, habit);
      if (call) {
        if (call.reply === undefined && call.message.id === undefined)
          this.#guess = { name: call.metered.labels.name, habit };
        this.#answer(call, message, at);
        continue;
      }
      habit.unasked++;
      if (this.#guess?.habit === habit)
        this.#host.warn(
          `The message that was taken for the reply to "${this.#guess.name}" also comes unasked, so that call's time may be wrong. Say which message it is with { reply }.`,
        );
      const isTaken = this.#inbox.add(message.value, bytesOf(record));
      if (!isTaken && message.refusal !== undefined && !this.#mayBeData(message))
        this.#blame(message.refusal, at);
    }
  }

  suspended(cause: Error): void {
    this.#endCalls(cause, true);
  }

  ended(cause: Error, isLost: boolean): void {
    this.#endCalls(cause, isLost);
    this.#inbox.end(cause);
  }

  #endCalls(cause: Error, isLost: boolean): void {
    const isReported = !this.#host.isOver;
    for (const { metered, awaited } of this.#calls) {
      if (isLost) metered.end({ to: now(), outcome: 'unanswered', isReported });
      else metered.cut(now(), isReported);
      awaited.cutOff(cause);
    }
    this.#calls.clear();
  }

  #write(given: unknown, at: number): Message {
    const frame = frameOf(given);
    this.link.send(frame);
    this.#track('sent', frame, at);
    const message = readMessage(splitRecords(frame)[0] ?? frame, this.#rule);
    if (!message.isHeartbeat) this.#lastSent = { name: message.name, at };
    return message;
  }

  #track(direction: Direction, frame: Frame, at: number): void {
    const { meter } = this.#host;
    countFrame(meter, direction, frame);
    if (typeof frame !== 'string') return;
    const { url, openedAt } = this.link;
    meter.value('app', frame);
    meter.note({
      kind: 'message',
      protocol: 'websocket',
      direction,
      text: frame,
      at,
      url: url.href,
      openedAt,
    });
  }

  #begin(type: string | undefined, from: number): OpenCall {
    const name = nameOfCall(this.#host.meter, type, this.link.route);
    return this.#host.meter.call({
      kind: 'websocket.call',
      name,
      from,
      writes: true,
      isOwn: true,
      isAwaited: true,
    });
  }

  /** The oldest call that the message answers. */
  #callOf(reply: Message, habit: ReceivedHabit): SocketCall | undefined {
    let candidates: Iterable<SocketCall> = this.#calls;
    if (reply.id !== undefined) {
      const own = this.#callWithId(reply.id);
      if (own) candidates = [own];
    }
    for (const call of candidates) {
      try {
        if (this.#answers(reply, habit, call)) return call;
      } catch (error) {
        this.#calls.delete(call);
        call.metered.cut(now(), true);
        call.awaited.failed(error as Error);
      }
    }
    return undefined;
  }

  #callWithId(id: string): SocketCall | undefined {
    for (const call of this.#calls) if (call.message.id === id) return call;
    return undefined;
  }

  /** Throws if the journey's own test does. */
  #answers(reply: Message, habit: ReceivedHabit, call: SocketCall): boolean {
    const { message } = call;
    const isOfOtherId = message.id !== undefined && reply.id !== undefined && reply.id !== message.id;
    const isOfOwnId = message.id !== undefined && reply.id === message.id;
    if (reply.refusal !== undefined && !isOfOtherId && (isOfOwnId || !this.#mayBeData(reply))) return true;
    if (call.reply !== undefined) return matches(call.reply, reply.value);
    // A push may count its own ids.
    if (message.id !== undefined)
      return (
        reply.id === message.id && (reply.name === undefined || !habit.isPush || this.#rule?.id !== undefined)
      );
    const name = message.name ?? this.link.route;
    if (reply.isHeartbeat) return message.isHeartbeat;
    if (replyNameOf(name, this.#rule) !== undefined) return isDeclaredReply(name, reply, this.#rule);
    if (!habit.isPush || this.#habits.hasOneReceivedKind) return true;
    const repeated = new Set(fieldsOf(reply));
    return fieldsOf(message).some((field) => repeated.has(field));
  }

  #answer(call: SocketCall, { refusal, value }: Message, to: number): void {
    this.#calls.delete(call);
    if (refusal === undefined) {
      call.metered.end({ to, outcome: 'ok' });
      call.awaited.answered(value);
      return;
    }
    call.metered.end({ to, outcome: 'error', code: refusal, isReported: !this.#host.isOver });
    call.awaited.refused(refusal, value);
  }

  #mayBeData({ value }: Message): boolean {
    return this.#rule?.error === undefined && isOnlyStatus(value);
  }

  /** Some servers answer only to refuse. */
  #blame(code: string, to: number): void {
    const sent = this.#lastSent;
    if (sent && to - sent.at <= BLAME_MS)
      this.#begin(sent.name, sent.at).end({ to, outcome: 'error', code, isTimed: false });
  }
}
