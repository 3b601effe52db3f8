// Looks at all frames of a page, through a reader in each.
import { readFileSync } from 'node:fs';
import type { Frame, Locator, Page } from 'playwright';
import { now, sleep, systemClockOffsetMs, valueWithin } from '../core/clock.ts';
import { messageOf } from '../core/errors.ts';
import type { ClickTarget, DocumentReader, DocumentState } from './page/protocol.ts';
import { viewOf, type FrameDocument, type SeenButton, type PageView } from './view.ts';

/** Players and captchas have controls that look like questions. */
const FOREIGN = /^https:\/\/[^/]*(youtube|vimeo|captcha|challenges\.cloudflare)|\/recaptcha\//;
const GONE = /context|navigat|detached|disposed/i;
/** Nothing tells a waiting reader of a new frame, so the frames are listed again this often. */
const FRAMES_MS = 250;
const SLICE_MS = 2000;
const RETRY_MS = 20;
/** A question that an answer brings up has come by the time that the page has stood still for this long. */
const CALM = { calmMs: 120, budgetMs: 700 };

let source: string | undefined;

type Methods = {
  [Name in keyof DocumentReader]: [
    Parameters<DocumentReader[Name]>[0],
    Awaited<ReturnType<DocumentReader[Name]>>,
  ];
};

function onOurClock(state: DocumentState): DocumentState {
  return { ...state, at: state.at && state.at - systemClockOffsetMs(state.at) };
}

export class SurveyReader {
  private readonly docs = new Map<Frame, FrameDocument>();
  private serial = 0;

  constructor(
    readonly page: Page,
    readonly timeoutMs: number,
  ) {}

  /** Calls a method of the document's reader. Undefined if the document has gone. */
  async ask<Name extends keyof Methods>(
    doc: FrameDocument,
    name: Name,
    argument: Methods[Name][0],
  ): Promise<Methods[Name][1] | undefined> {
    // As text, the answer costs Playwright a small part of what it would as an object.
    const asking = doc.reader.then((reader) =>
      reader.evaluate(
        async (own, [method, given]) =>
          JSON.stringify([await (own[method] as (given: unknown) => unknown)(given)]),
        [name, argument] as [keyof DocumentReader, unknown],
      ),
    );
    try {
      const text = await valueWithin(this.timeoutMs + SLICE_MS, asking);
      if (text === undefined) throw new Error('The page does not respond');
      return (JSON.parse(text) as [Methods[Name][1]])[0];
    } catch (error) {
      if (this.page.isClosed() || !GONE.test(messageOf(error))) throw error;
      if (this.docs.get(doc.frame) === doc) this.docs.delete(doc.frame);
      return undefined;
    }
  }

  /** Reads the page now. With `follow`, the readers go on to keep every change, for `until`. */
  look(method: 'look' | 'follow' = 'look'): Promise<PageView> {
    return this.gather((doc) => this.ask(doc, method, undefined));
  }

  /** Scrolls to a button, and follows once the page has stood still. */
  calm(reveal: SeenButton | undefined): Promise<PageView> {
    return this.gather((doc) =>
      this.ask(doc, 'calm', { ...CALM, reveal: doc === reveal?.doc ? reveal.id : undefined }),
    );
  }

  private async gather(read: (doc: FrameDocument) => Promise<DocumentState | undefined>): Promise<PageView> {
    const deadline = now() + this.timeoutMs;
    while (now() < deadline) {
      const states = await Promise.all(this.documents().map(async (doc) => [doc, await read(doc)] as const));
      if (states[0]?.[1])
        return viewOf(new Map(states.flatMap(([doc, state]) => (state ? [[doc, state]] : []))));
      await sleep(RETRY_MS);
    }
    throw new Error('The page keeps navigating');
  }

  /**
   * Calls `onView` with each state that the page passes through after `from`, which `follow` gave, and the latest again whenever
   * nothing happens. It ends when `isDone` says so, or the time is up, and gives the last view.
   */
  async until(
    from: PageView,
    onView: (view: PageView, cause: DocumentState | undefined) => void,
    isDone: () => boolean,
  ): Promise<PageView> {
    const states = new Map(from.states);
    const asking = new Map<FrameDocument, Promise<void>>();
    const updates: [FrameDocument, DocumentState][] = [];
    let view = from;
    for (const deadline = now() + this.timeoutMs; now() < deadline && !isDone();) {
      const documents = this.documents();
      for (const doc of documents.filter((one) => !asking.has(one))) {
        const next = states.has(doc)
          ? this.ask(doc, 'changes', SLICE_MS)
          : this.ask(doc, 'follow', undefined).then((state) => state && [state]);
        const asked = next.then(async (changes) => {
          if (!changes) await sleep(RETRY_MS);
          updates.push(
            ...(changes ?? []).map((state): [FrameDocument, DocumentState] => [doc, onOurClock(state)]),
          );
          asking.delete(doc);
        });
        // One that is left over when the wait ends may fail unnoticed, since the next read would fail too.
        asked.catch(() => undefined);
        asking.set(doc, asked);
      }
      if (updates.length === 0)
        await valueWithin(Math.min(FRAMES_MS, deadline - now()), Promise.race(asking.values()));
      for (const doc of states.keys()) if (!documents.includes(doc)) states.delete(doc);
      if (updates.length === 0) {
        view = viewOf(states);
        onView(view, undefined);
      }
      for (const [doc, state] of updates.splice(0)) {
        states.set(doc, state);
        view = viewOf(states);
        onView(view, state);
      }
    }
    return view;
  }

  /** Where to click a control. Undefined if it has left the page. */
  async locate(
    doc: FrameDocument,
    request: Methods['aim'][0],
  ): Promise<{ target: Locator; position?: ClickTarget['position'] } | undefined> {
    const found = await this.ask(doc, 'aim', request);
    return found ? { target: doc.frame.locator(found.selector), position: found.position } : undefined;
  }

  /** The documents of the page's frames, the main frame's first. */
  private documents(): FrameDocument[] {
    source ??= `(() => { ${readFileSync(new URL('reader.js', import.meta.url), 'utf8')}; return reader.start(); })()`;
    const frames = this.page
      .frames()
      .filter((frame) => !frame.parentFrame() || (frame.url() !== '' && !FOREIGN.test(frame.url())));
    for (const frame of this.docs.keys()) if (frame.isDetached()) this.docs.delete(frame);
    return frames.map((frame) => {
      const doc = this.docs.get(frame) ?? {
        frame,
        serial: this.serial++,
        reader: frame.evaluateHandle<DocumentReader>(source as string),
      };
      this.docs.set(frame, doc);
      return doc;
    });
  }
}
