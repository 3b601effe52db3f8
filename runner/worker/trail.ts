// What happened in one visit, held in a fixed size in case the visit is kept as evidence.
import { redactMessages } from '../redaction/redact.ts';
import { formatOf } from '../protocols/message-formats.ts';
import type { MessageFormat } from '../protocols/common/protocol.ts';
import type { Span, VisitRecord } from '../core/evidence.ts';
import type { Note } from '../core/notes.ts';
import { Ring } from './ring.ts';
import type { VisitValues } from '../redaction/values.ts';

/** A long visit keeps this many spans from its start, and as many from its end. */
const SPANS = 100;
const MESSAGES = 20;
const CONSOLE_ERRORS = 10;
/** A longer message is held only in outline, since thousands of visits may each have some. */
const LONG_MESSAGE = 4000;
const SHOWN_LENGTH = 500;
/** Keys typed one by one, with less than this between them, make one think. */
const JOINED_MS = 100;
/** Times are kept as small whole numbers, which V8 stores in place. */
const TICKS_PER_MS = 100;

type TimedNote = Extract<Note, { from: number }>;
type MessageNote = Extract<Note, { kind: 'message' }>;
type SpanRow = [kind: Span['kind'], name: string, from: number, to: number, failed: boolean];
type MessageRow = [at: number, direction: MessageNote['direction'], text: string, format: MessageFormat];

function clipped(text: string): string {
  return text.length > SHOWN_LENGTH ? `${text.slice(0, SHOWN_LENGTH)}…` : text;
}

/** Nothing is scrubbed until the visit turns out to be worth keeping. */
export class Trail {
  /** The time that ticks are counted from. */
  private origin: number | undefined;
  private readonly spans = new Ring<SpanRow>(SPANS, SPANS);
  /** The latest span, if it is typing. */
  private typing: { from: number; to: number } | undefined;
  private readonly messages = new Ring<MessageRow>(MESSAGES);
  private errors: Ring<[string]> | undefined;
  /** Messages that hand out a token, which later ones may repeat under any name. */
  private tokenMessages: Ring<[string]> | undefined;

  add(note: Note): void {
    if (note.kind === 'message') this.addMessage(note);
    else if (note.kind === 'console') (this.errors ??= new Ring(CONSOLE_ERRORS)).add([note.text]);
    else if ('from' in note) this.addSpan(note);
  }

  /** The trail as it is stored. Messages keep only their shapes, unless `showsValues`. */
  toRecord(
    beganAt: number,
    values: Pick<VisitValues, 'scrubText' | 'scrubSecrets'>,
    showsValues: boolean,
  ): Pick<VisitRecord, 'spans' | 'omittedSpans' | 'consoleErrors' | 'messages'> {
    const since = (ticks: number): number =>
      Math.max(0, Math.round(10 * ((this.origin ?? 0) - beganAt + ticks / TICKS_PER_MS)) / 10);
    const spans = this.spans.list().map(([kind, name, from, to, failed]): Span => ({
      kind,
      name,
      fromMs: since(from),
      toMs: since(to),
      ...(failed && { failed }),
    }));
    const messages = this.messages.list();
    const { texts, hide } = redactMessages(
      messages.map(([, , text]) => text),
      this.tokenMessages?.list().flat() ?? [],
    );
    const scrub = showsValues ? values.scrubSecrets : values.scrubText;
    return {
      spans: spans.sort((a, b) => a.fromMs - b.fromMs || b.toMs - a.toMs),
      omittedSpans: this.spans.omitted,
      consoleErrors: (this.errors?.list().flat() ?? []).map((text) => clipped(scrub(hide(text)))),
      messages: messages.map(([at, direction, text, format], index) => ({
        atMs: since(at),
        direction,
        text: clipped(showsValues ? scrub(hide(texts[index] ?? '')) : format.shapeOf(text, scrub)),
      })),
    };
  }

  private ticks(at: number): number {
    this.origin ??= at;
    return Math.round(TICKS_PER_MS * (at - this.origin));
  }

  private addMessage({ protocol, at, direction, text }: MessageNote): void {
    const format = formatOf(protocol);
    if (!format || format.isHeartbeat(text)) return;
    const isLong = text.length > LONG_MESSAGE;
    this.messages.add([this.ticks(at), direction, isLong ? format.outline(text) : text, format]);
    // This finds both `token"` and `Token"`.
    if (!isLong && text.includes('oken"')) (this.tokenMessages ??= new Ring(4)).add([text]);
  }

  private addSpan(note: TimedNote): void {
    const { kind, to } = note;
    const isTyping = kind === 'think' && !note.pause;
    const joined =
      isTyping && this.typing && note.from - this.typing.to < JOINED_MS ? this.typing : undefined;
    const { from } = joined ?? note;
    const name = kind === 'think' ? '' : note.name;
    const failed = kind !== 'think' && note.failed;
    const row: SpanRow = [
      note.kind === 'call' ? note.noun : kind,
      name,
      this.ticks(from),
      this.ticks(to),
      failed,
    ];
    if (joined) this.spans.replaceLatest(row);
    else this.spans.add(row);
    this.typing = isTyping ? { from, to } : undefined;
  }
}
