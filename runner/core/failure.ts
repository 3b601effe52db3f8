// Turns whatever a journey throws into one line that can be grouped and stored.
import { isAbsolute, relative, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { inspect, stripVTControlCharacters } from 'node:util';

const RUNNER = fileURLToPath(new URL('..', import.meta.url));

/** `file:line` of the innermost call in the user's own code. */
export function locationOf(thrown: unknown): string | null {
  try {
    return thrown instanceof Error ? locationIn(thrown.stack ?? '') : null;
  } catch {
    return null;
  }
}

export function locationIn(stack: string): string | null {
  for (const [, file = '', line] of stack.matchAll(/^\s+at (?:async )?(?:.*? \()?(.+?):(\d+):\d+\)?$/gm)) {
    const path = file.startsWith('file:') ? fileURLToPath(file) : file;
    if (
      !isAbsolute(path) ||
      path.startsWith(RUNNER) ||
      /[\\/]node_modules[\\/](?!busload[\\/]journeys)/.test(path)
    )
      continue;
    const fromCwd = relative(process.cwd(), path);
    return `${fromCwd.startsWith(`..${sep}..`) ? path : fromCwd}:${line}`;
  }
  return null;
}

/** One line for any thrown value, even one that throws again when it is inspected. */
export function describeError(thrown: unknown): string {
  try {
    if (thrown instanceof Error) return summaryOf(thrown);
    if (typeof thrown === 'string' && thrown.trim() !== '') return thrown;
    return `Threw ${inspect(thrown, { breakLength: Infinity, compact: true })}`;
  } catch {
    return 'Threw something that cannot be read';
  }
}

/** Keeps what Playwright awaited and why it could not, but not its call log, which repeats what was typed. */
function summaryOf(thrown: Error): string {
  const [message = '', log = ''] = stripVTControlCharacters(String(thrown.message)).split(
    /\n\s*(?:Call log:|=+ logs =+)/,
  );
  const [headline = thrown.name, ...rest] = message
    .split('\n')
    .map((line) => line.trim().replace(/\s+/g, ' '))
    .filter(Boolean);
  const details = rest.filter((line) =>
    /^(Locator|Expected|Received|Error|Timeout)\b[^:]*:|^expect\(/.test(line),
  );
  const awaited = details.length > 0 ? undefined : /waiting for (.+)/.exec(log)?.[1];
  const obstacle = [
    ...log.matchAll(/element is (?:not \w+|inert|outside of the viewport)|<.* intercepts pointer events/g),
  ].at(-1)?.[0];
  const kind =
    ['Error', 'TimeoutError'].includes(thrown.name) || headline === thrown.name ? '' : `${thrown.name}: `;
  const extra = [...details, awaited && `waiting for ${awaited}`, obstacle].filter(Boolean);
  return [kind + (extra.length > 0 ? headline.replace(/\.$/, '') : headline), ...extra].join('; ');
}

/** Whether an error was thrown under busload's code, with none of the user's in between. */
export function isOwnFault(thrown: unknown): boolean {
  return (
    thrown instanceof Error &&
    locationOf(thrown) === null &&
    /[\\/]dist[\\/](runner|dashboard)[\\/]/.test(thrown.stack ?? '')
  );
}
