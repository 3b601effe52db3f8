// What a worker has learnt of one socket's route: which messages get a reply, and which come unasked.

/** An app that puts values into its types or fields has kinds without end. Later ones stay unknown. */
const MAX_KINDS = 500;
const MAX_REPLY_KINDS = 20;
/** A kind of which this share came unasked is a push. A share, so that one late reply does not make it one for good. */
const PUSH_SHARE = 0.2;
/** One pairing by order may be chance. */
const SURE_COUNT = 2;
const SILENT_COUNT = 3;

/** Of a kind that the client sends. */
export class SentHabit {
  /** A reply has repeated its id. */
  isPairedById = false;
  /** How often no reply came. */
  silences = 0;
  /** How often it came back under its own name, with a field repeated, as a chat's message does. */
  echoes = 0;
  /** How often a receipt was all the reply that came. */
  loneReceipts = 0;
  /** How often a result followed a receipt. */
  results = 0;
  private answers = 0;
  private repeats = 0;
  private readonly replies = new Map<ReceivedHabit, number>();

  /** Whether it is known to get no reply. */
  get isSilent(): boolean {
    return this.silences >= SILENT_COUNT && this.answers === 0;
  }

  get wasAnswered(): boolean {
    return this.answers > 0;
  }

  /** Whether its replies mostly repeat one of its fields. */
  get isRepeated(): boolean {
    return this.repeats > this.answers / 2;
  }

  /** Whether it has always come back, so that a missing echo is a failure. */
  get isEchoed(): boolean {
    return this.echoes >= SILENT_COUNT && this.silences === 0;
  }

  /** Whether a receipt is known not to be the end. */
  get expectsResult(): boolean {
    return this.results > this.loneReceipts;
  }

  /** Whether a receipt is known to be the end. */
  get endsAtReceipt(): boolean {
    return this.loneReceipts >= SURE_COUNT && this.results === 0;
  }

  /** Whether a missing reply is a failure. A reply that also comes unasked is no sign of that. */
  get expectsReply(): boolean {
    if (this.answers <= this.silences) return false;
    return [...this.replies].some(([reply, count]) => count >= SURE_COUNT && !reply.isPush);
  }

  isAnsweredBy(reply: ReceivedHabit): boolean {
    return this.replies.has(reply);
  }

  answeredBy(reply: ReceivedHabit, repeatsField: boolean): void {
    this.answers++;
    if (repeatsField) this.repeats++;
    if (this.replies.has(reply) || this.replies.size < MAX_REPLY_KINDS)
      this.replies.set(reply, (this.replies.get(reply) ?? 0) + 1);
  }
}

/** Of a kind that the server sends. */
export class ReceivedHabit {
  arrivals = 0;
  unasked = 0;
  /** It comes on a beat, whatever the client does. */
  isTicker = false;
  /** For binary replies of several parts: how often another part followed it, and how often it was the last. */
  followed = 0;
  last = 0;

  get isPush(): boolean {
    return this.isTicker || (this.unasked > 0 && this.unasked >= PUSH_SHARE * this.arrivals);
  }

  /** Whether a reply that has come as far as this part is known to go on. */
  get isMiddlePart(): boolean {
    return this.followed > 10 * this.last;
  }
}

function habitOf<Habit>(habits: Map<string, Habit>, kind: string, Habit: new () => Habit): Habit {
  const habit = habits.get(kind) ?? new Habit();
  if (habits.size < MAX_KINDS) habits.set(kind, habit);
  return habit;
}

export class Habits {
  /** Some reply has repeated its message's id, so an id that differs rules a reply out. */
  pairsById = false;
  /** The server has sent a sequence number that the client had not, so each side counts for itself. */
  countsApart = false;
  private readonly sentKinds = new Map<string, SentHabit>();
  private readonly receivedKinds = new Map<string, ReceivedHabit>();

  /** The server has only ever sent one kind, so no other could be a reply. */
  get hasOneReceivedKind(): boolean {
    return this.receivedKinds.size === 1;
  }

  sent(kind: string): SentHabit {
    return habitOf(this.sentKinds, kind, SentHabit);
  }

  received(kind: string): ReceivedHabit {
    return habitOf(this.receivedKinds, kind, ReceivedHabit);
  }
}

const MAX_ROUTES = 200;

/** The habits of a route, from what a worker's trackers have learnt. */
export function habitsOf(learnt: Map<string, unknown>, route: string): Habits {
  const key = `websocket ${route}`;
  const habits = (learnt.get(key) as Habits | undefined) ?? new Habits();
  if (learnt.size < MAX_ROUTES) learnt.set(key, habits);
  return habits;
}
