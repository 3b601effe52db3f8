// The small functions that a generated file gets if it needs them.
import type { Variable } from './code.ts';

export interface Helper extends Variable {
  source: string;
  imports?: string;
}

function helper(hint: string, source: string, imports?: string): Helper {
  return { hint, source, imports, isGlobal: true, isPinned: true };
}

export function isHelper(variable: Variable): variable is Helper {
  return 'source' in variable;
}

export const REQUIRED = helper(
  'required',
  `function required(from: Record<string, string | undefined>, name: string): string {
  const value = from[name];
  if (value !== undefined) return value;
  throw new Error(from === process.env ? \`Set \${name} in the environment\` : \`Give --data a column "\${name}"\`);
}`,
);

export const FRESH = helper(
  'fresh',
  `/** Not from the run's seed, or a second run would send the same values again. */
function fresh(length: number, letters: string): string {
  return Array.from({ length }, () => letters[randomInt(letters.length)]).join('');
}`,
  'randomInt',
);

export const EXPECTING = helper(
  'expecting',
  `/** The browser got these errors too, and went on. */
function expecting(...codes: unknown[]) {
  return (thrown: { error?: unknown }): any => {
    if (!codes.includes(thrown.error)) throw thrown;
  };
}`,
);

export const BETWEEN = helper(
  'between',
  `function between(text: string, before: string, after: string): string {
  const found = text.split(before)[1]?.split(after)[0];
  if (found === undefined) throw new Error(\`The response no longer has \${before}\`);
  return found;
}`,
);

export const KEPT = helper(
  'kept',
  `/** What each user's login left for its visits. */
const kept = new Map<number, any>();`,
);
