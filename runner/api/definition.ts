import type { BrowserDefinition } from './journey.ts';
import type { ProtocolDefinition } from './protocol.ts';

/** A journey or a Playwright test, as the loader hands it to an engine. */
export type Definition = BrowserDefinition | ProtocolDefinition;

/** Whether a visit that is thinking has nothing left to do, as in a journey that holds an idle connection. */
export function endsWithItsOnlyThink(definition: Definition): boolean {
  const source = 'body' in definition ? definition.body.toString().replace(/(^|\s)\/\/.*/g, '') : '';
  const [, afterThink = '', ...others] = source.split(/\bthink\(/);
  return others.length === 0 && /^[^;]*\)[\s;})]*$/.test(afterThink) && !/\bawait\b/.test(afterThink);
}
