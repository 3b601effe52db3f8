// What is typed into password fields. Whatever keeps a visit's values must know these, to leave them out.
import type { BrowserContext } from 'playwright';

export const PASSWORD_BINDING = '__busloadPassword';

/** Runs in the page. A password that is typed key by key is reported whole, once it is used. */
export function watchPasswords(binding: string): void {
  const report = (window as unknown as Record<string, (text: string) => Promise<void>>)[binding];
  let field: HTMLInputElement | undefined;
  const flush = (): void => {
    if (field?.value) void Promise.resolve(report?.(field.value)).catch(() => undefined);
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

/** Must be called before the journey's first line, and only once for a context. */
export async function listenForPasswords(
  context: BrowserContext,
  listener: (text: string) => void,
): Promise<void> {
  await context.exposeFunction(PASSWORD_BINDING, (text: unknown) => listener(String(text)));
  await context.addInitScript(watchPasswords, PASSWORD_BINDING);
}
