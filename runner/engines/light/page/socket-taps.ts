// Reports a page's WebSockets and server-sent events, of which Lightpanda reports nothing itself.
import type { TapEvent, TapSettings } from './protocol.ts';
import { newId, report, reportTime, toBase64 } from './report.ts';

function messageOf(kind: 'sent' | 'received', data: unknown): TapEvent | Promise<TapEvent> {
  if (data instanceof Blob) return data.arrayBuffer().then((bytes) => messageOf(kind, bytes));
  const isBinary = data instanceof ArrayBuffer || ArrayBuffer.isView(data);
  return { kind, isBinary, data: isBinary ? toBase64(data) : String(data) };
}

export function tapWebSockets({ relayUrl, directOrigins }: TapSettings): void {
  const Native = globalThis.WebSocket;
  globalThis.WebSocket = class WebSocket extends Native {
    readonly #id = newId();
    /** Set while a Blob is being read, behind which later reports must wait. */
    #backlog: Promise<void> | undefined;
    #awaitsHandshake = true;

    constructor(address: string | URL, protocols?: string | string[]) {
      const { href, origin } = new URL(String(address).replace(/^ws/i, 'http'), location.href);
      const url = href.replace(/^http/, 'ws');
      super(directOrigins.includes(origin) ? url : `${relayUrl}?${encodeURIComponent(url)}`, protocols ?? []);
      Object.defineProperty(this, 'url', { value: url });
      this.#report({ kind: 'connect', url });
      const on = (type: string, listener: (event: Event) => void): void =>
        this.addEventListener(type, listener, true);
      on('open', () => {
        this.#awaitsHandshake = false;
        this.#report({ kind: 'open' });
      });
      on('message', (event) => this.#report(messageOf('received', (event as MessageEvent).data)));
      on('close', () => {
        if (this.#awaitsHandshake) this.#report({ kind: 'refused', url });
        this.#report({ kind: 'close' });
      });
    }

    override send(data: Parameters<typeof Native.prototype.send>[0]): void {
      if (this.readyState === Native.OPEN) this.#report(messageOf('sent', data));
      // Lightpanda throws here, where a browser drops the message.
      if (this.readyState > Native.OPEN) this.#report({ kind: 'unsent' });
      else super.send(data);
    }

    override close(...reason: [code?: number, text?: string]): void {
      this.#awaitsHandshake = false;
      super.close(...reason);
    }

    #report(event: TapEvent | Promise<TapEvent>): void {
      const at = reportTime();
      if (!this.#backlog && !(event instanceof Promise)) {
        report(this.#id, event, at);
        return;
      }
      const backlog = Promise.all([event, this.#backlog]).then(([ready]) => {
        if (this.#backlog === backlog) this.#backlog = undefined;
        report(this.#id, ready, at);
      });
      this.#backlog = backlog;
    }
  };
}

/** An event of a type that the page does not listen to is not seen. */
export function tapEventSources(): void {
  const Native = globalThis.EventSource;
  globalThis.EventSource = class EventSource extends Native {
    readonly #tap = (event: Event): void => {
      if (event instanceof MessageEvent)
        report(0, { kind: 'event', url: this.url, data: String(event.data) });
    };

    constructor(url: string | URL, init?: EventSourceInit) {
      super(String(url), init ?? {});
      super.addEventListener('message', this.#tap, true);
    }

    override addEventListener(
      type: string,
      listener: never,
      options?: boolean | AddEventListenerOptions,
    ): void {
      super.addEventListener(type, this.#tap, true);
      super.addEventListener(type, listener, options);
    }
  };
}
