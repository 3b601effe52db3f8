// Turns the messages of a page's socket into calls. A message is known to be a call only once its reply is, so each
// pair is held until no later message is likely to change it, and is then reported with its true times.
import type { CallEnd } from '../../core/calls.ts';
import type { Meter, OpenCall } from '../../core/meter.ts';
import type { SocketRule } from '../../core/plan.ts';
import type { ConnectionInfo } from '../common/tracker.ts';
import type { Habits, ReceivedHabit, SentHabit } from './habits.ts';
import { fieldsOf, type Message } from './messages.ts';
import {
  chooseByOrder,
  expectsReply,
  lastPartOf,
  pair,
  PROMPT_MS,
  willBeRepeated,
  type Arrival,
  type Pair,
  type Request,
} from './pairing.ts';
import { nameOfCall } from './names.ts';
import { addPart, isUnfinished, learnParts, mayGoOn, PARTS_MS } from './parts.ts';
import { Polls, Pushes, type Claim } from './unasked.ts';
import { isDeclaredCall, isDeclaredReply, saysAll } from './rules.ts';
import { Waiting } from './waiting.ts';

/** How long a pair that is new to the worker is held. */
const HOLD_MS = 2500;
/** An id is a sign of a call, so a message of unknown habits that has one is waited for longer than `PROMPT_MS`. */
const WITH_ID_MS = 5000;
/** Pairing by order looks at this many messages in each direction, which bounds its cost for each. */
const WINDOW = 30;
const MAX_HEARD = 2000;
const MAX_ANSWERED = 50;

function graceOf({ id }: Request): number {
  return id === undefined ? PROMPT_MS : WITH_ID_MS;
}

export class Conversation {
  private readonly waiting = new Waiting();
  private arrivals: Arrival[] = [];
  private pairs: Pair[] = [];
  /** The latest messages that wait no more. A refusal may still follow. */
  private done: Request[] = [];
  private lastSent: Request | undefined;
  /** The fields and ids that have been on this connection. */
  private readonly heard = new Set<string>();
  private readonly polls = new Polls();
  private readonly pushes = new Pushes();
  private now = 0;

  /** `route` names the calls that have no name of their own. */
  constructor(
    private readonly connection: ConnectionInfo,
    private readonly meter: Meter,
    private readonly route: string,
    private readonly habits: Habits,
    private readonly rule: SocketRule | undefined,
  ) {}

  sent(message: Message, at: number, step: string | undefined): void {
    const { name, kind, id } = message;
    const isDeclared = isDeclaredCall(message, this.route, this.rule);
    if (message.isHeartbeat && !isDeclared) return;
    const request: Request = {
      at,
      step,
      name,
      id,
      isDeclared,
      hasNewId: id !== undefined && this.hear(`#${id}`),
      habit: this.habits.sent(kind),
      newFields: fieldsOf(message).filter((field) => !this.heard.has(field)),
      isCountedSilent: false,
      wait: undefined,
    };
    this.lastSent = request;
    if (!isDeclared && saysAll(this.rule)) {
      this.remember(request);
      return;
    }
    if (request.habit.isSilent) this.forgetSilent(request.habit);
    request.wait = this.meter.awaitServer(at);
    request.wait.since = this.polls.add(kind, at, this.meter);
    this.updateWait(request, undefined);
    const oldest = this.waiting.add(request);
    if (oldest) this.giveUp(oldest, at);
    this.now = Math.max(this.now, at);
  }

  received(message: Message, at: number, step: string | undefined): void {
    const { name, id, refusal, isOpaque, value } = message;
    // All that tells binary messages apart is how they begin, and roughly their size.
    const kind = isOpaque ? `${message.kind} ${Math.clz32((value as Uint8Array).length)}` : message.kind;
    const habit = this.habits.received(kind);
    const fields = new Set(fieldsOf(message));
    const arrival: Arrival = { at, step, name, id, refusal, isOpaque, fields, parts: new Map([[habit, at]]) };
    habit.arrivals++;
    const claim = this.claim(arrival, habit, message.isHeartbeat);
    for (const field of fields) this.hear(field);
    if (id !== undefined) this.hear(`#${id}`);
    if (claim === undefined && refusal !== undefined) this.blame(arrival, refusal);
    else this.pushes.learn(kind, arrival, this.isFollowUp(arrival, habit) ? 'reply' : claim, this.lastSent);
    this.tick(at);
  }

  /** Reports the pairs that are settled by now. */
  tick(at: number): void {
    this.now = Math.max(this.now, at);
    if (this.waiting.size === 0) return;
    this.pairAnew();
    const step = this.meter.stepAt(this.now, this.connection.page);
    for (const one of this.pairs) if (this.isSettled(one, step)) this.report(one);
    const paired = new Set(this.pairs.map(({ request }) => request));
    for (const request of this.waiting.window(WINDOW)) {
      if (paired.has(request) || expectsReply(request)) continue;
      const isAwaited = step !== undefined && step === request.step;
      const isCrowding = this.waiting.size > WINDOW;
      if (this.now - request.at >= graceOf(request) && (!isAwaited || isCrowding)) this.countSilence(request);
      const isDue = this.now - request.at >= this.connection.plan.waitTimeoutMs;
      if (isDue || (isCrowding && request.habit.isSilent)) this.forget(request);
    }
  }

  /** Those that expect a reply, and for a moment those that may. */
  openCalls(): { name: string; from: number }[] {
    const replies = new Map(this.pairs.map(({ request, reply }) => [request, reply]));
    const isOpen = (request: Request): boolean => {
      const reply = replies.get(request);
      if (reply)
        return mayGoOn({ request, reply }, this.isOvertaken(request), { at: this.now, step: undefined });
      const isUnknown = !request.isCountedSilent && !request.habit.isSilent;
      return expectsReply(request) || (isUnknown && this.now - request.at < graceOf(request));
    };
    return [...this.waiting].filter(isOpen).map(({ name = this.route, at }) => ({ name, from: at }));
  }

  close(at: number, isLost: boolean): void {
    this.tick(at);
    for (const one of this.pairs) {
      if (!isUnfinished(one.reply) || !expectsReply(one.request)) this.report(one);
    }
    for (const request of [...this.waiting]) this.giveUp(request, at, isLost);
  }

  /** True if it is new. */
  private hear(field: string): boolean {
    if (this.heard.has(field)) return false;
    const [oldest = ''] = this.heard;
    if (this.heard.add(field).size > MAX_HEARD) this.heard.delete(oldest);
    return true;
  }

  private claim(arrival: Arrival, habit: ReceivedHabit, isHeartbeat: boolean): Claim {
    if (this.claimById(arrival) || this.claimByRule(arrival)) return 'reply';
    return isHeartbeat ? undefined : this.claimByOrder(arrival, habit);
  }

  /** Whether it is one more reply to a call that has had one. */
  private isFollowUp({ id }: Arrival, habit: ReceivedHabit): boolean {
    return this.done.some((one) => one.hasNewId && one.id === id && one.habit.isAnsweredBy(habit));
  }

  private claimById(reply: Arrival): boolean {
    const candidates = reply.id === undefined ? [] : this.waiting.withId(reply.id);
    const request =
      candidates.length > 1 ? (chooseByOrder(candidates, reply, 1) ?? candidates[0]) : candidates[0];
    if (!request) return false;
    const { habit } = lastPartOf(reply);
    const isPush = habit.isPush && !request.habit.isAnsweredBy(habit);
    // A push may count its own ids, or name the same thing.
    const isChance =
      isPush && reply.refusal === undefined && (!request.hasNewId || /^\d{1,9}$/.test(reply.id ?? ''));
    if (isChance && !request.isDeclared) return false;
    if (request.hasNewId && !isPush) {
      request.habit.isPairedById = true;
      this.habits.pairsById = true;
    }
    this.report({ request, reply, evidence: 'id', passedOver: [] });
    return true;
  }

  private claimByRule(reply: Arrival): boolean {
    if (!this.rule?.replies) return false;
    const request = this.waiting
      .window(WINDOW)
      .find((one) => one.id === undefined && isDeclaredReply(one.name ?? this.route, reply, this.rule));
    if (request) this.report({ request, reply, evidence: 'order', passedOver: [] });
    return request !== undefined;
  }

  private claimByOrder(arrival: Arrival, habit: ReceivedHabit): Claim {
    if (this.waiting.size === 0 || (habit.isTicker && arrival.refusal === undefined)) return undefined;
    if (saysAll(this.rule) && arrival.refusal === undefined) return undefined;
    const latest = this.arrivals.findLast((one) => !lastPartOf(one).habit.isPush);
    const open = this.pairs.find(({ reply }) => reply === latest);
    if (open && arrival.isOpaque && !habit.isPush && mayGoOn(open, this.isOvertaken(open.request), arrival)) {
      addPart(open.reply, habit, arrival.at);
      return 'part';
    }
    if (this.arrivals.length >= WINDOW) this.makeRoom();
    this.arrivals.push(arrival);
    this.pairAnew();
    return this.pairs.some(({ reply }) => reply === arrival) ? 'reply' : undefined;
  }

  /** Takes out the oldest arrival, and reports its pair if it has one. */
  private makeRoom(): void {
    const oldest = this.pairs.find(({ reply }) => reply === this.arrivals[0]);
    if (oldest) this.report(oldest);
    else this.arrivals.shift();
  }

  /** Whether a later message has a reply, or is of a kind that gets one. */
  private isOvertaken(request: Request): boolean {
    const { lastSent } = this;
    if (!lastSent || lastSent === request || lastSent.habit.isSilent) return false;
    const isAfterReply = this.pairs.some((one) => one.request === request && one.reply.at < lastSent.at);
    return isAfterReply || lastSent.habit === request.habit || lastSent.habit.wasAnswered;
  }

  /** A server that is asked again while it works may send one reply of many parts for both. */
  private reportCovered({ request, reply }: Pair, to: number): void {
    const paired = new Set(this.pairs.map((one) => one.request));
    for (const other of this.waiting.window(WINDOW)) {
      if (other.habit !== request.habit || other.at > to || paired.has(other) || reply.parts.size === 1)
        continue;
      if (other.wait) other.wait.to = to;
      this.forget(other);
      this.begin(other).end({ to, outcome: 'ok' });
    }
  }

  private pairAnew(): void {
    const requests = this.waiting.window(WINDOW);
    this.arrivals = this.arrivals.filter(({ at }) => at >= (requests[0]?.at ?? Infinity));
    const before = this.pairs;
    this.pairs = pair(requests, this.arrivals, this.habits.pairsById || this.rule?.id !== undefined);
    for (const { request } of before) this.updateWait(request, undefined);
    for (const { request, reply, evidence } of this.pairs)
      if (evidence !== 'none') this.updateWait(request, reply);
  }

  /** A step is recorded as it ends, so the wait follows the likeliest pairing all along. */
  private updateWait(request: Request, reply: Arrival | undefined): void {
    if (!request.wait) return;
    if (reply) request.wait.to = isUnfinished(reply) ? undefined : lastPartOf(reply).at;
    else request.wait.to = expectsReply(request) ? undefined : request.at;
  }

  private isSettled({ request, reply, evidence }: Pair, step: string | undefined): boolean {
    const { now } = this;
    const last = lastPartOf(reply);
    if (reply.refusal !== undefined) return true;
    if (mayGoOn({ request, reply }, this.isOvertaken(request), { at: now, step })) return false;
    if (reply.parts.size > 1 && now - last.at <= PARTS_MS) return false;
    const isUsual = request.habit.isAnsweredBy(last.habit) && expectsReply(request);
    if (isUsual && (evidence === 'content' || !willBeRepeated(request))) return true;
    const isStillAwaited = evidence !== 'content' && step !== undefined && step === request.step;
    return !isStillAwaited && now - last.at >= HOLD_MS && now - request.at >= graceOf(request);
  }

  private report(settled: Pair): void {
    const { request, reply, evidence, passedOver } = settled;
    const last = lastPartOf(reply);
    this.pairs = this.pairs.filter((one) => one.request !== request);
    this.arrivals = this.arrivals.filter((one) => one !== reply);
    for (const one of passedOver) {
      this.countSilence(one);
      this.forget(one);
    }
    this.forget(request);
    if (evidence === 'none' && reply.refusal === undefined) return;
    if (request.wait) request.wait.to = last.at;
    if (request.isCountedSilent) request.habit.silences--;
    if (evidence !== 'guess' && reply.refusal === undefined)
      request.habit.answeredBy(last.habit, evidence === 'content');
    learnParts(reply);
    const outcome = reply.refusal === undefined ? 'ok' : 'error';
    this.begin(request).end({ to: last.at, outcome, code: reply.refusal });
    if (reply.isOpaque) this.reportCovered(settled, last.at);
  }

  /** Some servers answer only to refuse, and some refuse after a first receipt. */
  private blame({ id, at }: Arrival, code: string): void {
    const request = id === undefined ? this.lastSent : this.done.findLast((one) => one.id === id);
    if (!request || at - request.at > (id === undefined ? WITH_ID_MS : Infinity)) return;
    this.begin(request).end({ to: at, outcome: 'error', code, isTimed: false });
  }

  private giveUp(request: Request, at: number, isLost = false): void {
    this.forget(request);
    if (!expectsReply(request)) return;
    if (request.wait) request.wait.to = at;
    const lost: CallEnd = { to: at, outcome: 'unanswered' };
    if (isLost) this.begin(request).end(lost);
    else this.begin(request).cut(at);
  }

  /** Only the latest message of a silent kind waits, in case its replies are merely very late. */
  private forgetSilent(habit: SentHabit): void {
    for (const one of this.waiting) if (one.habit === habit && !one.isDeclared) this.forget(one);
  }

  private countSilence(request: Request): void {
    if (!request.isCountedSilent) request.habit.silences++;
    request.isCountedSilent = true;
  }

  private forget(request: Request): void {
    this.waiting.delete(request);
    if (request.wait) request.wait.to ??= request.at;
    this.remember(request);
  }

  private remember(request: Request): void {
    if (request.id !== undefined) this.done = [...this.done.slice(1 - MAX_ANSWERED), request];
  }

  private begin({ name: type, at }: Request): OpenCall {
    const name = nameOfCall(this.meter, type, this.route);
    const { isOwn, page } = this.connection;
    // Its wait is in its step already.
    return this.meter.call({
      kind: 'websocket.call',
      name,
      from: at,
      writes: true,
      isOwn,
      isAwaited: false,
      page,
    });
  }
}
