// The messages of a page's socket that may yet prove to be calls. A message is known to be a call only once its reply
// is, so each pair is held until no later message is likely to change it, and is then reported with its true times.
import type { Meter, OpenCall } from '../../core/meter.ts';
import type { SocketRule } from '../../core/plan.ts';
import type { ConnectionInfo } from '../common/tracker.ts';
import type { Habits, ReceivedHabit, SentHabit } from './habits.ts';
import type { History } from './history.ts';
import {
  expectsReply,
  lastPartOf,
  pair,
  PROMPT_MS,
  repeatedFields,
  willBeRepeated,
  type Arrival,
  type Pair,
  type Request,
} from './pairing.ts';
import { addPart, isUnfinished, learnParts, mayGoOn, PARTS_MS } from './parts.ts';
import { saysAll } from './rules.ts';
import type { Claim } from './unasked.ts';
import { Waiting } from './waiting.ts';

/** How long a pair that is new to the worker is held. */
const HOLD_MS = 2500;
/** An id is a sign of a call, so a message of unknown habits that has one is waited for longer than `PROMPT_MS`. */
const WITH_ID_MS = 5000;
/** Pairing by order looks at this many messages in each direction, which bounds its cost for each. */
const WINDOW = 30;

function graceOf({ id }: Request): number {
  return id === undefined ? PROMPT_MS : WITH_ID_MS;
}

/** One socket, as its conversation needs it. */
export interface SocketContext extends Pick<ConnectionInfo, 'plan' | 'page'> {
  /** Names the calls that have no name of their own. */
  route: string;
  rule: SocketRule | undefined;
  habits: Habits;
  beginCall(request: Pick<Request, 'name' | 'at'>): OpenCall;
}

export class PendingCalls {
  private readonly waiting = new Waiting();
  private arrivals: Arrival[] = [];
  private pairs: Pair[] = [];
  private now = 0;

  constructor(
    private readonly socket: SocketContext,
    private readonly meter: Pick<Meter, 'stepAt'>,
    private readonly history: History,
  ) {}

  /** As many as are paired by order. */
  get oldest(): Request[] {
    return this.waiting.window(WINDOW);
  }

  get unpaired(): Request[] {
    return this.oldest.filter((one) => this.pairs.every(({ request }) => request !== one));
  }

  withId(id: string): Request[] {
    return this.waiting.withId(id);
  }

  add(request: Request): void {
    if (request.habit.isSilent) this.forgetSilent(request.habit);
    this.updateWait(request, undefined);
    const surplus = this.waiting.add(request);
    if (surplus) this.giveUp(surplus, request.at);
    this.now = Math.max(this.now, request.at);
  }

  /** Reports the pairs that are settled by now. */
  tick(at: number): void {
    this.now = Math.max(this.now, at);
    if (this.waiting.size === 0) return;
    this.pairAnew();
    const step = this.meter.stepAt(this.now, this.socket.page);
    for (const one of this.pairs) if (this.isSettled(one, step)) this.report(one);
    const paired = new Set(this.pairs.map(({ request }) => request));
    for (const request of this.oldest) {
      if (paired.has(request) || expectsReply(request)) continue;
      const isAwaited = step !== undefined && step === request.step;
      const isCrowding = this.waiting.size > WINDOW;
      const isSilence = this.now - request.at >= graceOf(request) && (!isAwaited || isCrowding);
      if (request.receipt) {
        if (isSilence || isCrowding) this.reportReceipt(request, request.receipt);
        continue;
      }
      if (isSilence) this.countSilence(request);
      const isDue = this.now - request.at >= this.socket.plan.waitTimeoutMs;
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
      const isUnknown =
        request.receipt !== undefined || (!request.isCountedSilent && !request.habit.isSilent);
      return expectsReply(request) || (isUnknown && this.now - request.at < graceOf(request));
    };
    return [...this.waiting].filter(isOpen).map(({ name = this.socket.route, at }) => ({ name, from: at }));
  }

  close(at: number, isLost: boolean): void {
    this.tick(at);
    for (const one of this.pairs) {
      if (!isUnfinished(one.reply) || !expectsReply(one.request)) this.report(one);
    }
    for (const request of [...this.waiting]) this.giveUp(request, at, isLost);
  }

  noteReceipt(request: Request, receipt: Arrival): void {
    request.receipt ??= receipt;
    this.updateWait(request, undefined);
  }

  /** No result has followed, so the receipt was the reply. */
  private reportReceipt(request: Request, reply: Arrival): void {
    request.habit.loneReceipts++;
    this.report({ request, reply, evidence: 'id', passedOver: [] });
  }

  claimByOrder(arrival: Arrival, habit: ReceivedHabit): Claim {
    if (this.waiting.size === 0) return undefined;
    if (arrival.refusal === undefined) {
      const isRepeated = (request: Request): boolean => repeatedFields(request, arrival).length > 0;
      if (saysAll(this.socket.rule)) return undefined;
      // A busy room's broadcasts come on a beat too.
      if (habit.isTicker && !this.oldest.some(isRepeated)) return undefined;
    }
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
    const { lastSent } = this.history;
    if (!lastSent || lastSent === request || lastSent.habit.isSilent) return false;
    const isAfterReply = this.pairs.some((one) => one.request === request && one.reply.at < lastSent.at);
    return isAfterReply || lastSent.habit === request.habit || lastSent.habit.wasAnswered;
  }

  /** A server that is asked again while it works may send one reply of many parts for both. */
  private reportCovered({ request, reply }: Pair, to: number): void {
    const paired = new Set(this.pairs.map((one) => one.request));
    for (const other of this.oldest) {
      if (other.habit !== request.habit || other.at > to || paired.has(other) || reply.parts.size === 1)
        continue;
      if (other.wait) other.wait.to = to;
      this.forget(other);
      this.socket.beginCall(other).end({ to, outcome: 'ok' });
    }
  }

  private pairAnew(): void {
    const requests = this.oldest;
    this.arrivals = this.arrivals.filter(({ at }) => at >= (requests[0]?.at ?? Infinity));
    const before = this.pairs;
    const { habits, rule } = this.socket;
    this.pairs = pair(requests, this.arrivals, habits.pairsById || rule?.id !== undefined);
    for (const { request } of before) this.updateWait(request, undefined);
    for (const { request, reply, evidence } of this.pairs)
      if (evidence !== 'none') this.updateWait(request, reply);
  }

  /** A step is recorded as it ends, so the wait follows the likeliest pairing all along. */
  private updateWait(request: Request, reply: Arrival | undefined): void {
    if (!request.wait) return;
    if (reply) request.wait.to = isUnfinished(reply) ? undefined : lastPartOf(reply).at;
    else request.wait.to = expectsReply(request) ? undefined : (request.receipt ?? request).at;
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

  report(settled: Pair): void {
    const { request, reply, evidence, passedOver } = settled;
    const last = lastPartOf(reply);
    this.pairs = this.pairs.filter((one) => one.request !== request);
    this.arrivals = this.arrivals.filter((one) => one !== reply);
    for (const one of passedOver) {
      if (one.receipt) continue;
      this.countSilence(one);
      this.forget(one);
    }
    this.forget(request);
    if (evidence === 'none' && reply.refusal === undefined) return;
    if (request.wait) request.wait.to = last.at;
    if (request.isCountedSilent) request.habit.silences--;
    if (evidence !== 'guess' && reply.refusal === undefined) this.learnFrom(settled);
    learnParts(reply);
    const outcome = reply.refusal === undefined ? 'ok' : 'error';
    this.socket.beginCall(request).end({ to: last.at, outcome, code: reply.refusal });
    if (reply.isOpaque) this.reportCovered(settled, last.at);
  }

  private learnFrom({ request, reply, evidence }: Pair): void {
    const { habit } = request;
    habit.answeredBy(lastPartOf(reply).habit, evidence === 'content');
    const isEcho = reply.name !== undefined && reply.name === request.name;
    if (isEcho && repeatedFields(request, reply).length > 0) habit.echoes++;
    if (!request.receipt || request.receipt === reply) return;
    request.receipt = undefined;
    habit.results++;
  }

  private giveUp(request: Request, at: number, isLost = false): void {
    if (request.receipt && !expectsReply(request)) {
      this.reportReceipt(request, request.receipt);
      return;
    }
    this.forget(request);
    if (!expectsReply(request)) return;
    if (request.wait) request.wait.to = at;
    const call = this.socket.beginCall(request);
    if (isLost) call.end({ to: at, outcome: 'unanswered' });
    else call.cut(at);
  }

  /** Only the latest message of a silent kind waits, in case its replies are merely very late. */
  private forgetSilent(habit: SentHabit): void {
    for (const one of this.waiting)
      if (one.habit === habit && !one.isDeclared && !one.receipt) this.forget(one);
  }

  private countSilence(request: Request): void {
    if (!request.isCountedSilent) request.habit.silences++;
    request.isCountedSilent = true;
  }

  private forget(request: Request): void {
    this.waiting.delete(request);
    if (request.wait) request.wait.to ??= request.at;
    this.history.finished(request);
  }
}
