// Keeps the context, pages and frames of Playwright's client like those of the light user.
import type { Page } from 'playwright';
import { ROOT, type PlaywrightClient, type Ref } from '../../playwright-internals/client.ts';
import type { FrameListener, Frames, LightFrame } from './frames.ts';

export class ClientPages implements FrameListener {
  readonly context: Ref;
  private readonly refs = new Map<LightFrame, { frame: Ref; page: Ref }>();
  /** By the guid of a frame, or of a page for its top frame. */
  private readonly byGuid = new Map<string, LightFrame>();

  constructor(
    private readonly client: PlaywrightClient,
    private readonly frames: Frames,
    private readonly options: { baseURL: string; viewport: { width: number; height: number } },
  ) {
    const tracing = client.create(ROOT, 'Tracing');
    this.context = client.create(ROOT, 'BrowserContext', {
      tracing,
      debugger: client.create(ROOT, 'Debugger'),
      requestContext: client.create(ROOT, 'APIRequestContext', { tracing }),
      options,
    });
    this.attached(frames.main);
    frames.listener = this;
  }

  get page(): Page {
    return this.client.objectOf(this.refsOf(this.frames.main).page);
  }

  frameOf({ guid }: Ref): LightFrame | undefined {
    return this.byGuid.get(guid);
  }

  refsOf(frame: LightFrame): { frame: Ref; page: Ref } {
    return this.refs.get(frame) as { frame: Ref; page: Ref };
  }

  attached(added: LightFrame): void {
    const { client, context, frames } = this;
    const { url, name, loadStates } = added;
    const parent = added.parent && this.refsOf(added.parent);
    const frame = client.create(context, 'Frame', {
      url,
      name,
      loadStates: [...loadStates],
      parentFrame: parent?.frame,
    });
    const opener = added === frames.main ? undefined : this.refsOf(frames.main).page;
    const page =
      parent?.page ??
      client.create(context, 'Page', {
        mainFrame: frame,
        isClosed: false,
        viewportSize: this.options.viewport,
        opener,
      });
    this.refs.set(added, { frame, page });
    this.byGuid.set(frame.guid, added);
    if (parent) client.emit(page, 'frameAttached', { frame });
    else {
      this.byGuid.set(page.guid, added);
      client.emit(context, 'page', { page });
    }
  }

  navigated(moved: LightFrame, leftStates: Set<string> | undefined): void {
    const { frame } = this.refsOf(moved);
    for (const remove of leftStates ?? []) this.client.emit(frame, 'loadstate', { remove });
    this.client.emit(frame, 'navigated', { url: moved.url, name: moved.name, newDocument: leftStates && {} });
  }

  loaded(frame: LightFrame, add: string): void {
    this.client.emit(this.refsOf(frame).frame, 'loadstate', { add });
  }

  detached(gone: LightFrame): void {
    const { frame, page } = this.refsOf(gone);
    this.client.emit(page, gone.parent ? 'frameDetached' : 'close', gone.parent && { frame });
  }

  pageError(message: string): void {
    const { page } = this.refsOf(this.frames.main);
    const [, name = 'Error', text = message] = /^(\w*Error): (.*)/.exec(message) ?? [];
    const error = { error: { name, message: text, stack: message } };
    this.client.emit(this.context, 'pageError', { page, error, location: { url: '', line: 0, column: 0 } });
  }

  /** Ends the waits that run in the client. */
  close(): void {
    for (const frame of this.frames.all) if (!frame.parent) this.detached(frame);
    this.client.emit(this.context, 'close');
  }
}
