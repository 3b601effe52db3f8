// What the end of a call means for its run.
import type { Allow, CallEnd, CallKind, CallStart } from '../core/calls.ts';
import { fits } from '../core/patterns.ts';

/** Browsers ask for these by themselves. */
const ICON = /\/(favicon|apple-touch-icon)[^/]*$/;

const TITLES: Record<CallKind, string> = {
  http: 'Request',
  'ddp.method': 'Method',
  'ddp.subscription': 'Subscription',
};

export type Effect = 'fails' | 'warns';

/** Before any excuse. docs/verdict.md has the same rules as a table. */
export function effectOf(
  { kind, name, writes, isOwn }: Pick<CallStart, 'kind' | 'name' | 'writes' | 'isOwn'>,
  { outcome, code, followsWrite }: Pick<CallEnd, 'outcome' | 'code' | 'followsWrite'>,
): Effect | undefined {
  if (outcome === 'ok') return undefined;
  if (outcome === 'cancelled') return writes && isOwn ? 'warns' : undefined;
  const isRefusedRead = kind === 'http' && !writes && !followsWrite && Number(code) < 500 && code !== '429';
  if (isRefusedRead) return isOwn && !ICON.test(name) ? 'warns' : undefined;
  return isOwn ? 'fails' : 'warns';
}

export function isAllowed(allow: Allow, name: string, code: string): boolean {
  return Object.entries(allow).some(
    ([pattern, codes]) => fits(pattern, name) && codes.some((allowed) => fits(allowed, code)),
  );
}

/** Such as `Method "answers.save"`. */
export function titleOf(kind: CallKind, name: string): string {
  return `${TITLES[kind]} "${name}"`;
}

/** What became of a call with this code, to follow its title. */
export function fateOf(code: string): string {
  if (code === 'unanswered') return 'was never answered';
  if (code === 'aborted') return 'was aborted by the page';
  if (code === 'cancelled') return 'was cut off by a navigation or by the end of its visit';
  return `failed with ${code}`;
}
