// Finds which received message answers which sent one, where no id says so. docs/reference/verdict.md has an outline.
import type { Wait } from '../../core/meter.ts';
import { repeatsName } from '../common/words.ts';
import type { ReceivedHabit, SentHabit } from './habits.ts';
import { isNewsFor } from './meanings.ts';

/** Outside the step that sent it, a message of unknown habits is believed to be answered only this soon. */
export const PROMPT_MS = 2000;
/** Messages sent within this time were sent by one action. */
const TOGETHER_MS = 50;

interface Seen {
  at: number;
  /** The step that was running. */
  step: string | undefined;
  /** Its type, if it has one. */
  name: string | undefined;
  id: string | undefined;
}

/** A sent message that may be waiting for a reply. */
export interface Request extends Seen {
  habit: SentHabit;
  /** Its fields that the server had not sent before, so that a message which repeats one has heard it. */
  newFields: string[];
  /** The config, or its protocol, says that it expects a reply. */
  isDeclared: boolean;
  /** It has been counted among its habit's silences. */
  isCountedSilent: boolean;
  /** Its id had not been on the connection before, so it names this message and not a thing. */
  hasNewId: boolean;
  /** The server's time in its step. Undefined if the config says that it gets no reply. */
  wait: Wait | undefined;
  /** A reply that says only that the server has the message. The result may follow. */
  receipt?: Arrival;
}

/** A received message. Binary messages that follow each other are the parts of one. */
export interface Arrival extends Seen {
  /** When each kind of part last came, in that order. */
  parts: Map<ReceivedHabit, number>;
  fields: ReadonlySet<string>;
  refusal: string | undefined;
  isOpaque: boolean;
  /** Its id is that of a message which the client has sent. */
  repeatsId: boolean;
}

export interface Pair {
  request: Request;
  reply: Arrival;
  /**
   * - `id`: the reply repeats the id.
   * - `content`: the reply repeats a field or the name.
   * - `order`: it came next, and nothing else could have asked for it.
   * - `guess`: it came next, but other messages were waiting too, or its kind also comes unasked.
   * - `none`: it came too late to be believed, so this is no call.
   */
  evidence: 'id' | 'content' | 'order' | 'guess' | 'none';
  /** Earlier messages that a server which answers in order has passed over. */
  passedOver: Request[];
}

/** The last part that is no push, or else the first part. */
export function lastPartOf({ parts, at }: Arrival): { habit: ReceivedHabit; at: number } {
  const all = [...parts];
  const [habit, lastAt] = all.findLast(([one]) => !one.isPush) ?? [all[0]?.[0] as ReceivedHabit, at];
  return { habit, at: lastAt };
}

/** Whether it expects a reply that the others do not get too. */
function expectsOwnReply({ habit, id }: Request): boolean {
  return habit.isPairedById ? id !== undefined : habit.expectsReply;
}

export function expectsReply(request: Request): boolean {
  const { isDeclared, habit, newFields, receipt } = request;
  if (receipt) return habit.expectsResult;
  return isDeclared || expectsOwnReply(request) || (habit.isEchoed && newFields.length > 0);
}

/** Whether the reply to it is likely to repeat a field, so that one which does not is in doubt. */
export function willBeRepeated({ habit, newFields }: Request): boolean {
  return habit.isRepeated && newFields.length > 0;
}

function isInTime(request: Request, reply: Arrival): boolean {
  const isSameStep = request.step !== undefined && request.step === reply.step;
  const isPrompt =
    reply.at - request.at <= PROMPT_MS && (!request.habit.isSilent || reply.refusal !== undefined);
  return isSameStep || isPrompt || expectsReply(request);
}

/** Those of a request's new fields that the reply repeats. */
export function repeatedFields({ newFields }: Request, reply: Arrival): string[] {
  return newFields.filter((field) => reply.fields.has(field));
}

/** How much of a request the reply repeats. Its name counts for less than a field. */
function likeness(request: Request, reply: Arrival): number {
  return repeatedFields(request, reply).length + (repeatsName(request.name, reply.name) ? 0.5 : 0);
}

/** Those of a request's new fields that the reply has with another value. */
function differences({ newFields }: Request, { fields }: Arrival): string[] {
  const keyOf = (field: string): string => field.slice(0, field.indexOf('='));
  const keys = new Set([...fields].map(keyOf));
  return newFields.filter((field) => !fields.has(field) && keys.has(keyOf(field)));
}

/** Whether it has the request's name and another text, as what someone else has said in a chat does. */
export function isOthersEcho(request: Request, reply: Arrival): boolean {
  if (reply.name !== request.name || repeatedFields(request, reply).length > 0) return false;
  return differences(request, reply).some((field) => !/=[\d.TZ:-]+$/.test(field));
}

/** The first of those with the highest score. */
function best(requests: Request[], score: (request: Request) => number): Request | undefined {
  const scores = requests.map(score);
  return requests[scores.indexOf(Math.max(...scores))];
}

/** `repliesLeft` counts this reply and the later ones that nothing has claimed. */
export function chooseByOrder(waiting: Request[], reply: Arrival, repliesLeft: number): Request | undefined {
  const all = waiting.filter((request) => isInTime(request, reply));
  const inTime = all.every(({ habit }) => habit.isSilent) ? all : all.filter(({ habit }) => !habit.isSilent);
  const { habit } = lastPartOf(reply);
  const known =
    inTime.find((request) => request.habit.isAnsweredBy(habit)) ??
    inTime.find(({ habit }) => habit.wasAnswered);
  const latest = inTime.at(-1);
  if (known ?? !latest) return known;
  // What went unanswered until the user's next action most likely expects no reply.
  const recent = inTime.filter(
    ({ habit, at }) => habit === latest?.habit || (latest?.at ?? 0) - at <= TOGETHER_MS,
  );
  return repliesLeft >= recent.length ? recent[0] : best(recent, ({ newFields }) => newFields.length);
}

class Pairing {
  readonly pairs: Pair[] = [];
  private readonly free: Set<Request>;
  private readonly unclaimed: Set<Arrival>;

  constructor(
    private readonly requests: Request[],
    arrivals: Arrival[],
    private readonly pairsById: boolean,
  ) {
    this.free = new Set(requests);
    this.unclaimed = new Set(arrivals);
  }

  byContent(replies: Arrival[], minLikeness: number): void {
    for (const reply of replies) {
      const alike = this.waitingFor(reply).filter((request) => likeness(request, reply) >= minLikeness);
      this.add(
        best(alike, (request) => likeness(request, reply) - differences(request, reply).length),
        reply,
        'content',
      );
    }
  }

  byOrder(replies: Arrival[]): void {
    const left = replies.filter((reply) => this.unclaimed.has(reply));
    for (const [index, reply] of left.entries()) {
      const waiting = this.waitingFor(reply);
      const request = chooseByOrder(waiting, reply, this.countBeforeNextRequest(left.slice(index)));
      if (!request) {
        this.add(
          waiting.find(({ habit }) => !habit.isSilent),
          reply,
          'none',
        );
        continue;
      }
      const isOnly = waiting.every(({ habit }) => habit === request.habit || habit.silences > 0);
      const passedOver = waiting.filter(
        (one) => one.at < request.at && !one.habit.wasAnswered && !one.isDeclared,
      );
      this.add(request, reply, isOnly ? 'order' : 'guess', passedOver);
    }
  }

  /** Where the server's messages have no type, its broadcast is all the reply that there is. */
  byBroadcast(pushes: Arrival[]): void {
    for (const push of pushes) {
      if (push.name !== undefined || lastPartOf(push).habit.isTicker) continue;
      const mayOwn = (request: Request): boolean =>
        request.name === undefined && isInTime(request, push) && !willBeRepeated(request);
      this.add(this.waitingFor(push).find(mayOwn), push, 'guess');
    }
  }

  /** Those that expect a reply of their own take no push for it. */
  dropExpecting(): void {
    for (const request of this.free)
      if (request.receipt ?? (expectsOwnReply(request) && !request.isDeclared)) this.free.delete(request);
  }

  /** How many of the replies came before the client sent anything more. */
  private countBeforeNextRequest(replies: Arrival[]): number {
    const next = this.requests.find(({ at }) => at > (replies[0]?.at ?? 0));
    return replies.filter(({ at }) => at < (next?.at ?? Infinity)).length;
  }

  private waitingFor(reply: Arrival): Request[] {
    if (!this.unclaimed.has(reply)) return [];
    const mayAnswer = ({ id, name, habit, receipt }: Request): boolean => {
      if (isNewsFor(name, reply.name)) return false;
      const isByOrder = id === undefined || !(habit.isPairedById || receipt);
      // An id that the client never sent may be that of what the server has made.
      if (reply.id !== undefined) return !this.pairsById || (isByOrder && !reply.repeatsId);
      return isByOrder || reply.refusal !== undefined;
    };
    return [...this.free].filter((request) => request.at <= reply.at && mayAnswer(request));
  }

  private add(
    request: Request | undefined,
    reply: Arrival,
    evidence: Pair['evidence'],
    passedOver: Request[] = [],
  ): void {
    if (!request) return;
    for (const one of [request, ...passedOver]) this.free.delete(one);
    this.unclaimed.delete(reply);
    this.pairs.push({ request, reply, evidence, passedOver });
  }
}

/** The likeliest pairs, by what is known now. Both lists are in the order of time. */
export function pair(requests: Request[], arrivals: Arrival[], pairsById: boolean): Pair[] {
  const isPush = (arrival: Arrival): boolean =>
    arrival.refusal === undefined && lastPartOf(arrival).habit.isPush;
  const replies = arrivals.filter((arrival) => !isPush(arrival));
  const pushes = arrivals.filter(isPush);
  const pairing = new Pairing(requests, arrivals, pairsById);
  pairing.byContent(replies, 0.5);
  pairing.byOrder(replies);
  pairing.dropExpecting();
  // Others' messages have the same name, so a push must repeat a value.
  pairing.byContent(pushes, 1);
  pairing.byBroadcast(pushes);
  return pairing.pairs;
}
