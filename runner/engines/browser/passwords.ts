// What is typed into password fields. Whatever keeps a visit's values must know these, to leave them out.
import type { BrowserContext } from 'playwright';
import type { Meter } from '../../core/meter.ts';

const BINDING = '__busloadPassword';

/** A context may serve several visits, but takes a binding only once. */
const listeners = new WeakMap<BrowserContext, Meter>();

/** Runs in the page. A password that is typed key by key is told of once it is used, and not in parts. */
function watchPasswords(binding: string): void {
  const tell = (window as unknown as Record<string, (text: string) => Promise<void>>)[binding];
  let field: HTMLInputElement | undefined;
  const flush = (): void => {
    if (field?.value) void tell?.(field.value).catch(() => undefined);
    field = undefined;
  };
  const onInput = (event: Event): void => {
    const [target] = event.composedPath();
    if (!(target instanceof HTMLInputElement) || target.type !== 'password') return;
    field = target;
    if ((event as InputEvent).data?.length !== 1) flush();
  };
  addEventListener('input', onInput, true);
  addEventListener('keydown', ({ key }) => key === 'Enter' && flush(), true);
  for (const type of ['focusout', 'pointerdown', 'submit']) addEventListener(type, flush, true);
}

/** Call it before the journey's first line. */
export async function notePasswords(context: BrowserContext, meter: Meter): Promise<void> {
  const isWatched = listeners.has(context);
  listeners.set(context, meter);
  if (isWatched) return;
  await context.exposeFunction(BINDING, (text: unknown) =>
    listeners.get(context)?.note({ kind: 'password', text: String(text) }),
  );
  await context.addInitScript(watchPasswords, BINDING);
}
