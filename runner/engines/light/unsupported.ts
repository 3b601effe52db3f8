// What light users cannot do. docs/reference/users.md has an outline.
import type { JourneyDefinition } from '../../api/journey.ts';

export const USE_BROWSERS = 'leave that out, or send browsers';

/** Thrown where a visit needs something that the engine lacks. That is no failure of the app's. */
export class Unsupported extends Error {
  /** `what` follows "Light users cannot". */
  constructor(what: string) {
    super(`Light users cannot ${what}, so their visits were interrupted. Send browsers instead.`);
  }
}

const METHODS =
  'addLocatorHandler ariaSnapshot boundingBox dragAndDrop dragTo emulateMedia exposeBinding exposeFunction ' +
  'grantPermissions newPage pdf route routeFromHAR routeWebSocket screenshot setContent setExtraHTTPHeaders setGeolocation ' +
  'setInputFiles setOffline setViewportSize toBeInViewport toHaveCSS toHaveJSProperty toHaveScreenshot toMatchAriaSnapshot';
const IN_SOURCE = new RegExp(
  [
    `(?<=\\.)(${METHODS.replaceAll(' ', '|')})(?=\\()`,
    '\\bperson\\.watch(?=\\()',
    '\\b(page|context)\\.(clock|coverage|mouse|request|touchscreen|tracing)\\b',
    `(?<=\\b(page|context)\\.)(on|once|waitForEvent)\\(['"](console|dialog|download|filechooser|websocket|worker)['"]`,
  ].join('|'),
  'g',
);

/** The calls in a journey's own functions that would be refused. Those in its helpers are found when they run. */
export function unsupportedCallsIn({ body, login }: JourneyDefinition): string[] {
  const source = `${String(body)}\n${String(login)}`.replace(/\/\*[^]*?\*\/|(^|\s)\/\/.*/g, '');
  const names = [...source.matchAll(IN_SOURCE)].map(([name]) => (name.includes('(') ? `${name})` : name));
  return [...new Set(names)];
}
