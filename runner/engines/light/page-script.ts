// The script that runs first in each of a light user's documents.
import { readFileSync } from 'node:fs';

/** What Playwright's in-page script is made with. */
const INJECTED_OPTIONS = {
  sdkLanguage: 'javascript',
  testIdAttributeName: 'data-testid',
  browserName: 'chromium',
  customEngines: [],
};
/** The script shares its world with the app, whose own globals may take these names. */
const BUILT_INS =
  'Element, Event, Map, MouseEvent, MutationObserver, Node, PointerEvent, Promise, Request, Response, Set, Text, URL, ' +
  'WeakMap, clearTimeout, getComputedStyle, performance, setTimeout';

/** The source of a function that takes the `TapSettings`. */
export function pageScript(): string {
  const read = (name: string): string => readFileSync(new URL(name, import.meta.url), 'utf8');
  const make = `return new injected.InjectedScript(globalThis, ${JSON.stringify(INJECTED_OPTIONS)});`;
  // As text, Playwright's part is parsed once, and only in a document that needs it.
  return `((settings, { ${BUILT_INS}, Function } = globalThis) => {
    ${read('agent.js')};
    agent.start(settings, (hasBox) =>
      Function('hasBox', '{ ${BUILT_INS} }', ${JSON.stringify(`${read('injected.js')}; ${make}`)})(hasBox, { ${BUILT_INS} }));
  })`;
}
