// All the contexts of a Chromium share one clipboard, so a visit that reads it needs a browser of its own.
import type { WorkerSetup } from '../../core/messages.ts';
import type { EngineReports } from '../engine.ts';
import { BrowserSupervisor } from './supervisor.ts';

const READS_IN_CODE = /clipboard-read|clipboard\s*\.\s*read|\+(Key)?v['"`]|Shift\+Insert/i;
/** Control and Meta, in CDP's mask of modifiers. */
const PASTE_MODIFIERS = 2 | 4;
const SHIFT = 8;

/** Whether code, or a list of permissions, shows that its visits paste or read the clipboard. */
export function mayReadClipboard(texts: string[]): boolean {
  return texts.some((text) => READS_IN_CODE.test(text));
}

/** Whether a CDP command pastes, or lets a page read the clipboard. */
export function readsClipboard(method: string, params: Record<string, unknown> = {}): boolean {
  if (method === 'Browser.grantPermissions')
    return (params.permissions as string[]).includes('clipboardReadWrite');
  if (method !== 'Input.dispatchKeyEvent') return false;
  const modifiers = Number(params.modifiers);
  return (
    (params.code === 'KeyV' && (modifiers & PASTE_MODIFIERS) > 0) ||
    (params.code === 'Insert' && modifiers === SHIFT)
  );
}

export interface OwnBrowser {
  supervisor: BrowserSupervisor;
  /** Set by the visit that has the browser. */
  onLost: (message: string) => void;
}

/** Browsers that serve one visit each. One is kept ready, so that a visit need not wait for a launch. */
export class OwnBrowsers {
  private spare: OwnBrowser | undefined;
  private readonly all = new Set<BrowserSupervisor>();
  private isClosed = false;

  constructor(
    private readonly workerSetup: WorkerSetup,
    private readonly reports: Pick<EngineReports, 'browser'>,
  ) {}

  async prepare(): Promise<void> {
    await (this.spare ??= this.launch()).supervisor.running();
  }

  take(): OwnBrowser {
    const taken = this.spare ?? this.launch();
    this.spare = undefined;
    if (!this.isClosed) this.prepare().catch(() => undefined);
    return taken;
  }

  async release({ supervisor }: OwnBrowser): Promise<void> {
    await supervisor.close();
    this.all.delete(supervisor);
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await Promise.all([...this.all].map((supervisor) => supervisor.close()));
  }

  private launch(): OwnBrowser {
    const own: OwnBrowser = {
      onLost: () => undefined,
      supervisor: new BrowserSupervisor(this.workerSetup, {
        browser: (pid, running) => this.reports.browser(pid, running),
        lost: (message) => own.onLost(message),
      }),
    };
    this.all.add(own.supervisor);
    return own;
  }
}
