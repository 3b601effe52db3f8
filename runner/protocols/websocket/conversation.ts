// Reads the messages of a page's socket, and decides for each that comes whether it is a reply, a receipt or a push.
import type { Meter } from '../../core/meter.ts';
import { BLAME_MS, INPUT_MS } from '../common/late-refusals.ts';
import { isOnlyStatus } from '../common/refusal.ts';
import { isPushFor, requestById, requestByRule } from './claims.ts';
import type { ReceivedHabit } from './habits.ts';
import { History } from './history.ts';
import { isReceipt, subscribes } from './meanings.ts';
import { fieldsOf, type Message } from './messages.ts';
import { chooseByOrder, lastPartOf, type Arrival, type Request } from './pairing.ts';
import { PendingCalls, type SocketContext } from './pending-calls.ts';
import { isDeclaredCall, replyNameOf, saysAll } from './rules.ts';
import { Polls, Pushes, type Claim } from './unasked.ts';

export class Conversation {
  readonly pending: PendingCalls;
  private readonly history = new History();
  private readonly polls = new Polls();
  private readonly pushes = new Pushes();

  constructor(
    private readonly socket: SocketContext,
    private readonly meter: Meter,
  ) {
    this.pending = new PendingCalls(socket, meter, this.history);
  }

  sent(message: Message, at: number, step: string | undefined): void {
    const { history } = this;
    const { route, rule, habits } = this.socket;
    const { name, kind } = message;
    const id = this.idOf(message);
    const fields = fieldsOf(message);
    const isDeclared = isDeclaredCall(message, route, rule);
    const answersHeartbeat = history.takeHeartbeatAnswer(id, fields.length, at);
    const isUnprompted = answersHeartbeat && this.meter.inputBetween(at - INPUT_MS, at) === undefined;
    if ((message.isHeartbeat || isUnprompted) && !isDeclared) return;
    const request: Request = {
      at,
      step,
      name,
      id,
      isDeclared,
      hasNewId: id !== undefined && history.isNewId(id),
      habit: habits.sent(kind),
      newFields: fields.filter((field) => history.isNewField(field)),
      isCountedSilent: false,
      wait: undefined,
    };
    history.sent(request);
    if (!isDeclared && saysAll(rule)) {
      history.finished(request);
      return;
    }
    request.wait = this.meter.awaitServer(at);
    request.wait.since = this.polls.add(kind, at, this.meter);
    this.pending.add(request);
  }

  received(message: Message, at: number, step: string | undefined): void {
    const { history } = this;
    const { habits } = this.socket;
    const { name, isOpaque, value } = message;
    const repeatsId = message.id !== undefined && history.hasSentId(message.id);
    habits.countsApart ||= message.isIdSequence && !repeatsId && !message.isHeartbeat;
    const id = this.idOf(message);
    // All that tells binary messages apart is how they begin, and roughly their size.
    const kind = isOpaque ? `${message.kind} ${Math.clz32((value as Uint8Array).length)}` : message.kind;
    const habit = habits.received(kind);
    const fields = new Set(fieldsOf(message));
    const mayBeData = message.refusal !== undefined && !repeatsId && this.isOnlyStatus(message);
    const refusal = mayBeData && habit.isPush ? undefined : message.refusal;
    const parts = new Map([[habit, at]]);
    const arrival: Arrival = { at, step, name, id, repeatsId, refusal, isOpaque, fields, parts };
    habit.arrivals++;
    const claim = this.claim(arrival, habit, message);
    history.received(message, fields, at);
    if (claim === undefined && refusal !== undefined && !mayBeData) this.blame(arrival, refusal);
    else this.pushes.learn(kind, arrival, claim ?? this.claimFollowUp(arrival, message), history.lastSent);
    this.pending.tick(at);
  }

  private idOf({ id, isIdSequence }: Message): string | undefined {
    return isIdSequence && this.socket.habits.countsApart ? undefined : id;
  }

  private isOnlyStatus({ value }: Message): boolean {
    return this.socket.rule?.error === undefined && isOnlyStatus(value);
  }

  private claim(arrival: Arrival, habit: ReceivedHabit, message: Message): Claim {
    if (this.claimById(arrival, message) || this.claimByRule(arrival)) return 'reply';
    if (message.isHeartbeat) return undefined;
    return this.claimAsReceipt(arrival, message) ? 'reply' : this.pending.claimByOrder(arrival, habit);
  }

  /** One more reply to a call that has had one is no push. */
  private claimFollowUp(arrival: Arrival, message: Message): Claim {
    const request = this.history.finishedWithId(arrival.id);
    if (!request?.hasNewId) return undefined;
    if (request.habit.isAnsweredBy(lastPartOf(arrival).habit)) return 'reply';
    if (!request.receipt || isReceipt(message) || isPushFor(request, arrival)) return undefined;
    // The result has come after all, so later calls must wait for theirs.
    request.receipt = undefined;
    request.habit.loneReceipts = Math.max(0, request.habit.loneReceipts - 1);
    request.habit.results++;
    return 'reply';
  }

  private claimById(reply: Arrival, message: Message): boolean {
    const { route, rule, habits } = this.socket;
    const alike = reply.id === undefined ? [] : this.pending.withId(reply.id);
    const request = requestById(alike, reply, route, rule);
    if (!request) return false;
    if (request.hasNewId && !message.isIdSequence && !isPushFor(request, reply)) {
      request.habit.isPairedById = true;
      habits.pairsById = true;
    }
    if (isReceipt(message) && this.mayHaveResult(request)) this.pending.noteReceipt(request, reply);
    else this.pending.report({ request, reply, evidence: 'id', passedOver: [] });
    return true;
  }

  private claimByRule(reply: Arrival): boolean {
    const { route, rule } = this.socket;
    const request = rule?.replies && requestByRule(this.pending.oldest, reply, route, rule);
    if (request) this.pending.report({ request, reply, evidence: 'order', passedOver: [] });
    return request !== undefined;
  }

  private claimAsReceipt(receipt: Arrival, message: Message): boolean {
    if (receipt.id !== undefined || lastPartOf(receipt).habit.isPush || !isReceipt(message)) return false;
    const { unpaired } = this.pending;
    const request =
      chooseByOrder(
        unpaired.filter((one) => !one.receipt),
        receipt,
        1,
      ) ?? unpaired.find((one) => one.receipt);
    if (!request || !this.mayHaveResult(request)) return false;
    this.pending.noteReceipt(request, receipt);
    return true;
  }

  private mayHaveResult({ name, habit }: Request): boolean {
    const { route, rule } = this.socket;
    return !habit.endsAtReceipt && !subscribes(name) && replyNameOf(name ?? route, rule) === undefined;
  }

  /** Some servers answer only to refuse, and some refuse after a first receipt. */
  private blame({ id, repeatsId, at }: Arrival, code: string): void {
    const request = repeatsId ? this.history.finishedWithId(id) : this.history.lastSent;
    if (!request || (!repeatsId && at - request.at > BLAME_MS)) return;
    this.socket.beginCall(request).end({ to: at, outcome: 'error', code, isTimed: false });
  }
}
