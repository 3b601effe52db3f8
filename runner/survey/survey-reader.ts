// Looks at all frames of a page, through a reader in each.
import { readFileSync } from 'node:fs';
import type { Frame, Locator, Page } from 'playwright';
import { now, sleep, systemLeadMs, within } from '../core/clock.ts';
import { messageOf } from '../core/errors.ts';
import type { Aim, Reader, Sight } from './page/protocol.ts';
import { viewOf, type Doc, type SeenButton, type View } from './view.ts';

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

type Methods = { [Name in keyof Reader]: [Parameters<Reader[Name]>[0], Awaited<ReturnType<Reader[Name]>>] };

function onOurClock(sight: Sight): Sight {
  return { ...sight, at: sight.at && sight.at - systemLeadMs(sight.at) };
}

export class SurveyReader {
  private readonly docs = new Map<Frame, Doc>();
  private serial = 0;

  constructor(
    readonly page: Page,
    readonly timeoutMs: number,
  ) {}

  /** Undefined if the document has gone. */
  async ask<Name extends keyof Methods>(
    doc: Doc,
    name: Name,
    argument: Methods[Name][0],
  ): Promise<Methods[Name][1] | undefined> {
    // As text, the answer costs Playwright a small part of what it would as an object.
    const asking = doc.reader.then((reader) =>
      reader.evaluate(
        async (own, [method, given]) =>
          JSON.stringify([await (own[method] as (given: unknown) => unknown)(given)]),
        [name, argument] as [keyof Reader, unknown],
      ),
    );
    try {
      const text = await within(this.timeoutMs + SLICE_MS, asking);
      if (text === undefined) throw new Error('The page does not respond');
      return (JSON.parse(text) as [Methods[Name][1]])[0];
    } catch (error) {
      if (this.page.isClosed() || !GONE.test(messageOf(error))) throw error;
      if (this.docs.get(doc.frame) === doc) this.docs.delete(doc.frame);
      return undefined;
    }
  }

  /** With `follow`, the readers go on looking at every change, for `until`. */
  look(method: 'look' | 'follow' = 'look'): Promise<View> {
    return this.gather((doc) => this.ask(doc, method, undefined));
  }

  /** Scrolls to a button, and follows once the page has stood still. */
  calm(reveal: SeenButton | undefined): Promise<View> {
    return this.gather((doc) =>
      this.ask(doc, 'calm', { ...CALM, reveal: doc === reveal?.doc ? reveal.id : undefined }),
    );
  }

  private async gather(see: (doc: Doc) => Promise<Sight | undefined>): Promise<View> {
    for (const deadline = now() + this.timeoutMs; now() < deadline; await sleep(RETRY_MS)) {
      const sights = await Promise.all(this.documents().map(async (doc) => [doc, await see(doc)] as const));
      if (sights[0]?.[1])
        return viewOf(new Map(sights.flatMap(([doc, sight]) => (sight ? [[doc, sight]] : []))));
    }
    throw new Error('The page keeps navigating');
  }

  /**
   * Shows `hear` each state that the page passes through after `from`, which `follow` gave, and the latest again whenever
   * nothing happens. It ends when `isDone` says so, or the time is up, and gives the last view.
   */
  async until(
    from: View,
    hear: (view: View, cause: Sight | undefined) => void,
    isDone: () => boolean,
  ): Promise<View> {
    const sights = new Map(from.sights);
    const asking = new Map<Doc, Promise<void>>();
    const news: [Doc, Sight][] = [];
    let view = from;
    for (const deadline = now() + this.timeoutMs; now() < deadline && !isDone();) {
      const documents = this.documents();
      for (const doc of documents.filter((one) => !asking.has(one))) {
        const next = sights.has(doc)
          ? this.ask(doc, 'changes', SLICE_MS)
          : this.ask(doc, 'follow', undefined).then((sight) => sight && [sight]);
        const told = next.then(async (changes) => {
          if (!changes) await sleep(RETRY_MS);
          news.push(...(changes ?? []).map((sight): [Doc, Sight] => [doc, onOurClock(sight)]));
          asking.delete(doc);
        });
        // One that is left over when the wait ends may fail unheard: the next look would fail too.
        told.catch(() => undefined);
        asking.set(doc, told);
      }
      if (news.length === 0)
        await within(Math.min(FRAMES_MS, deadline - now()), Promise.race(asking.values()));
      for (const doc of sights.keys()) if (!documents.includes(doc)) sights.delete(doc);
      if (news.length === 0) hear((view = viewOf(sights)), undefined);
      for (const [doc, sight] of news.splice(0)) hear((view = viewOf(sights.set(doc, sight))), sight);
    }
    return view;
  }

  /** Undefined if the control has left the page. */
  async aim(
    doc: Doc,
    request: Methods['aim'][0],
  ): Promise<{ target: Locator; position?: Aim['position'] } | undefined> {
    const aim = await this.ask(doc, 'aim', request);
    return aim ? { target: doc.frame.locator(aim.selector), position: aim.position } : undefined;
  }

  /** The page's own comes first. */
  private documents(): Doc[] {
    source ??= `(() => { ${readFileSync(new URL('reader.js', import.meta.url), 'utf8')}; return reader.start(); })()`;
    const frames = this.page
      .frames()
      .filter((frame) => !frame.parentFrame() || (frame.url() !== '' && !FOREIGN.test(frame.url())));
    for (const frame of this.docs.keys()) if (frame.isDetached()) this.docs.delete(frame);
    return frames.map((frame) => {
      const doc = this.docs.get(frame) ?? {
        frame,
        serial: this.serial++,
        reader: frame.evaluateHandle<Reader>(source as string),
      };
      this.docs.set(frame, doc);
      return doc;
    });
  }
}
