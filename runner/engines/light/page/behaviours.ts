// What every browser does for a page by itself, and Lightpanda does not.

const FRAME_MS = 1000 / 60;
/** The events whose inline handlers get their scope. */
const INLINE_EVENTS =
  'click dblclick mousedown mouseup mouseover input change submit keydown keypress keyup focus blur';
const REFRESH = /^\s*(\d+)[\d.]*\s*(?:[;,]\s*(?:url\s*=\s*)?['"]?([^'"]*))?/i;

const scoped = new WeakSet<object>();

/** Lightpanda runs 200 frames a second, which would hurry whatever counts them, and cost three times the CPU. */
function paceFrames(): void {
  globalThis.requestAnimationFrame = (callback): number =>
    setTimeout(
      () => callback(performance.now()),
      Math.ceil(FRAME_MS - (performance.now() % FRAME_MS)),
    ) as unknown as number;
  globalThis.cancelAnimationFrame = (id): void => clearTimeout(id);
}

/** Lets a handler such as `oninput="save(value)"` see the members of its element, its form and the document. */
function scopeInlineHandlers(event: Event): void {
  const name = `on${event.type}`;
  for (const node of event.composedPath()) {
    const code = node instanceof Element ? node.getAttribute(name) : null;
    const handler: unknown = code && Reflect.get(node, name);
    if (!code || typeof handler !== 'function' || scoped.has(handler) || !String(handler).includes(code))
      continue;
    const source = `(function (event) { with (document) with (this.form ?? {}) with (this) { ${code}\n} })`;
    const replacement = globalThis.eval(source) as object;
    scoped.add(replacement);
    Reflect.set(node, name, replacement);
  }
}

function followRefresh(): void {
  const meta = document.querySelector('meta[http-equiv=refresh i]');
  const [, seconds, url] = REFRESH.exec(meta?.getAttribute('content') ?? '') ?? [];
  if (seconds === undefined || meta?.closest('noscript')) return;
  setTimeout(() => (url ? location.replace(url) : location.reload()), 1000 * Number(seconds));
}

function setDocument(values: Record<string, unknown>): void {
  for (const [name, value] of Object.entries(values))
    Object.defineProperty(document, name, { value, configurable: true });
}

/** Lightpanda refuses it, since to it a light user's click is no gesture. */
function grantFullScreen(): void {
  const change = (fullscreenElement: Element | null): Promise<void> => {
    setDocument({ fullscreenElement });
    setTimeout(() =>
      (fullscreenElement ?? document).dispatchEvent(new Event('fullscreenchange', { bubbles: true })),
    );
    return Promise.resolve();
  };
  Element.prototype.requestFullscreen = function (this: Element): Promise<void> {
    return change(this);
  };
  Document.prototype.exitFullscreen = (): Promise<void> => change(null);
}

/** Fires the events of a page that is being left, since an app may save its answers on any of them. */
export function announceLeaving(): void {
  for (const type of ['beforeunload', 'pagehide']) dispatchEvent(new Event(type));
  setDocument({ visibilityState: 'hidden', hidden: true });
  document.dispatchEvent(new Event('visibilitychange', { bubbles: true }));
  dispatchEvent(new Event('unload'));
}

export function installBehaviours(): void {
  paceFrames();
  grantFullScreen();
  for (const type of INLINE_EVENTS.split(' ')) addEventListener(type, scopeInlineHandlers, true);
  addEventListener('load', followRefresh, { once: true });
}
