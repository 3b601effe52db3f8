// A whole page at one moment: what its frames show, put together.
import type { Frame, JSHandle } from 'playwright';
import type { Button, Found, Reader, Sight } from './page/protocol.ts';

/** One document of a frame. */
export interface Doc {
  frame: Frame;
  serial: number;
  reader: Promise<JSHandle<Reader>>;
}

interface Placed {
  doc: Doc;
  /** The same for as long as the element is. */
  element: string;
}

export type Seen<Kind extends Found = Found> = Kind &
  Placed & {
    /** The same for as long as the words are, also if the app draws the question anew. */
    key: string;
    /** Whether it was seen before the last pause, and not since. */
    isOld?: boolean;
  };
export type SeenButton = Button & Placed;

export interface View extends Pick<Sight, 'lines' | 'alerts' | 'notices' | 'media' | 'hasVideo' | 'isBusy'> {
  sights: ReadonlyMap<Doc, Sight>;
  questions: Seen[];
  buttons: SeenButton[];
}

export function viewOf(sights: ReadonlyMap<Doc, Sight>): View {
  const all = [...sights];
  const gathered = (part: 'lines' | 'alerts' | 'notices' | 'media'): string[] =>
    all.flatMap(([, sight]) => sight[part]);
  const placed = <Item extends { id: number }>(doc: Doc, items: Item[]): (Item & Placed)[] =>
    items.map((item) => ({ ...item, doc, element: `${doc.serial}.${item.id}` }));
  const repeats = new Map<string, number>();
  const questions = all
    .flatMap(([doc, sight]) => placed(doc, sight.questions))
    .map((question) => {
      const words = `${question.kind} ${question.text || question.name}`;
      repeats.set(words, (repeats.get(words) ?? 0) + 1);
      return { ...question, key: `${words} ${repeats.get(words)}` };
    });
  return {
    sights: new Map(sights),
    questions,
    buttons: all.flatMap(([doc, sight]) => placed(doc, sight.buttons)),
    lines: gathered('lines'),
    alerts: gathered('alerts'),
    notices: gathered('notices'),
    media: gathered('media'),
    hasVideo: all.some(([, { hasVideo }]) => hasVideo),
    // An advertisement may load for ever.
    isBusy: all.some(
      ([{ frame }, { isBusy, buttons }]) => isBusy && (!frame.parentFrame() || buttons.length > 0),
    ),
  };
}

const MAX_QUOTED = 60;

export function quoted(text: string): string {
  return JSON.stringify(text.length > MAX_QUOTED ? `${text.slice(0, MAX_QUOTED)}…` : text);
}

export function listed(texts: string[], most = 6): string {
  return texts.slice(0, most).map(quoted).join(', ') + (texts.length > most ? ', …' : '') || 'none';
}

export function titleOf({ text, name }: Found): string {
  return quoted(text || name || 'a question with no words');
}
