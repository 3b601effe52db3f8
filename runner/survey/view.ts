// A whole page at one moment: what its frames show, put together.
import type { Frame, JSHandle } from 'playwright';
import type { Button, PageQuestion, DocumentReader, DocumentState } from './page/protocol.ts';

/** One document of a frame. */
export interface FrameDocument {
  frame: Frame;
  serial: number;
  reader: Promise<JSHandle<DocumentReader>>;
}

interface InDocument {
  doc: FrameDocument;
  /** Identifies the element, for as long as it is in the page. */
  element: string;
}

export type SeenQuestion<Kind extends PageQuestion = PageQuestion> = Kind &
  InDocument & {
    /** Identifies the question by its words, so it stays the same if the app draws the question anew. */
    key: string;
    /** Whether it was seen before the last pause, and not since. */
    isOld?: boolean;
  };
export type SeenButton = Button & InDocument;

export interface PageView extends Pick<
  DocumentState,
  'lines' | 'alerts' | 'notices' | 'media' | 'hasVideo' | 'isBusy' | 'hasSkeleton'
> {
  states: ReadonlyMap<FrameDocument, DocumentState>;
  questions: SeenQuestion[];
  buttons: SeenButton[];
  /** Differs when the page has been drawn anew, even with the same words. Empty for a blank page. */
  drawing: string;
}

export function viewOf(states: ReadonlyMap<FrameDocument, DocumentState>): PageView {
  const all = [...states];
  const gathered = (part: 'lines' | 'alerts' | 'notices' | 'media'): string[] =>
    all.flatMap(([, state]) => state[part]);
  const inDocument = <Item extends { id: number }>(
    doc: FrameDocument,
    items: Item[],
  ): (Item & InDocument)[] => items.map((item) => ({ ...item, doc, element: `${doc.serial}.${item.id}` }));
  const repeats = new Map<string, number>();
  const questions = all
    .flatMap(([doc, state]) => inDocument(doc, state.questions))
    .map((question) => {
      const words = `${question.kind} ${question.text || question.name}`;
      repeats.set(words, (repeats.get(words) ?? 0) + 1);
      return { ...question, key: `${words} ${repeats.get(words)}` };
    });
  return {
    states: new Map(states),
    questions,
    buttons: all.flatMap(([doc, state]) => inDocument(doc, state.buttons)),
    lines: gathered('lines'),
    alerts: gathered('alerts'),
    notices: gathered('notices'),
    media: gathered('media'),
    drawing: all
      .flatMap(([{ serial }, { lastDrawn }]) => (lastDrawn === null ? [] : `${serial}.${lastDrawn}`))
      .join(),
    hasVideo: all.some(([, { hasVideo }]) => hasVideo),
    hasSkeleton: all.some(([, { hasSkeleton }]) => hasSkeleton),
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

export function titleOf({ text, name }: PageQuestion): string {
  return quoted(text || name || 'a question with no words');
}
