import { redactMessages } from '../journey/redact.ts';
import type { Scrub } from '../journey/scrub.ts';
import type { Span, VisitRecord } from '../model/evidence.ts';
import type { Note } from '../model/notes.ts';

/** A long visit keeps this many spans from its start, and as many from its end. */
const SPANS = 100;
const MESSAGES = 20;
const CONSOLE_ERRORS = 10;
/** Longer messages are not held on to: thousands of visits may each have some. */
const LONG_MESSAGE = 4000;
const SHOWN_LENGTH = 500;
/** Keys typed one by one, with less than this between them, make one think. */
const JOINED_MS = 100;
const [PING, PONG] = ['{"msg":"ping"}', '{"msg":"pong"}'];

type Timed = Extract<Note, { from: number }>;
type Message = Extract<Note, { kind: 'message' }>;

/** `push` makes room for 16 more, which an idle visit never needs. */
function appended<Item>(list: Item[], item: Item): Item[] {
  if (list.length < 3) return list.concat([item]);
  list.push(item);
  return list;
}

/** The last `size` things, at a cost that does not depend on how many came. */
class Ring<Item> {
  count = 0;
  private items: Item[] = [];

  constructor(private readonly size: number) {}

  add(item: Item): void {
    if (this.count < this.size) this.items = appended(this.items, item);
    else this.items[this.count % this.size] = item;
    this.count++;
  }

  list(): Item[] {
    const oldest = this.count < this.size ? 0 : this.count % this.size;
    return [...this.items.slice(oldest), ...this.items.slice(0, oldest)];
  }
}

function outline({ text, ...message }: Message): Message {
  const [, msg = '?'] = /"msg":"(\w{1,20})"/.exec(text.slice(0, 200)) ?? [];
  return { ...message, text: JSON.stringify({ msg, omitted: `${text.length} characters` }) };
}

/** What happened in one visit, within a fixed size. Nothing is scrubbed until the visit turns out to be worth keeping. */
export class Trail {
  private first: Timed[] = [];
  private last: Ring<Timed> | undefined;
  private latest: Timed | undefined;
  private readonly messages = new Ring<Message>(MESSAGES);
  private errors: Ring<string> | undefined;
  /** Messages that hand out a token, which later ones may repeat under any name. */
  private grants: Ring<string> | undefined;

  add(note: Note): void {
    if (note.kind === 'message') {
      // Heartbeats would push out all that a waiting visit has said.
      if (note.text === PING || note.text === PONG) return;
      const isLong = note.text.length > LONG_MESSAGE;
      this.messages.add(isLong ? outline(note) : note);
      if (!isLong && note.text.includes('oken"')) (this.grants ??= new Ring(4)).add(note.text);
    } else if (note.kind === 'console') (this.errors ??= new Ring(CONSOLE_ERRORS)).add(note.text);
    else if ('from' in note) this.addSpan(note);
  }

  tell(
    beganAt: number,
    scrub: Scrub,
  ): Pick<VisitRecord, 'spans' | 'omittedSpans' | 'consoleErrors' | 'messages'> {
    const since = (at: number): number => Math.max(0, Math.round(10 * (at - beganAt)) / 10);
    const spans = [...this.first, ...(this.last?.list() ?? [])].map((note): Span => ({
      kind: note.kind,
      name: note.kind === 'think' ? '' : note.name,
      fromMs: since(note.from),
      toMs: since(note.to),
      ...(note.kind !== 'think' && note.failed && { failed: true }),
    }));
    const messages = this.messages.list();
    const { texts, hide } = redactMessages(
      messages.map(({ text }) => text),
      this.grants?.list() ?? [],
    );
    const shown = (text: string): string => {
      const clean = scrub(hide(text));
      return clean.length > SHOWN_LENGTH ? `${clean.slice(0, SHOWN_LENGTH)}…` : clean;
    };
    return {
      spans: spans.sort((a, b) => a.fromMs - b.fromMs || b.toMs - a.toMs),
      omittedSpans: Math.max(0, (this.last?.count ?? 0) - SPANS),
      consoleErrors: (this.errors?.list() ?? []).map(shown),
      messages: messages.map(({ at, direction }, index) => ({
        atMs: since(at),
        direction,
        text: shown(texts[index] ?? ''),
      })),
    };
  }

  private addSpan(note: Timed): void {
    const { latest } = this;
    if (note.kind === 'think' && latest?.kind === 'think' && !note.pause && !latest.pause) {
      if (note.from - latest.to < JOINED_MS) return void (latest.to = note.to);
    }
    this.latest = note.kind === 'think' && !note.pause ? { ...note } : note;
    if (this.first.length < SPANS) this.first = appended(this.first, this.latest);
    else (this.last ??= new Ring(SPANS)).add(this.latest);
  }
}
