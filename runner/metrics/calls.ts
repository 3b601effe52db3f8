// What the end of a call means for its run.
import type { Allow, CallEnd, CallStart } from '../core/calls.ts';
import { fits } from '../core/patterns.ts';
import type { FailureEffect } from '../protocols/common/protocol.ts';
import { requireCallKind } from './registry.ts';

/** What a call does to its run, unless it is excused. docs/reference/verdict.md has the same rules as a table. */
export function effectOf(
  call: Pick<CallStart, 'kind' | 'name' | 'writes' | 'isOwn'>,
  end: Pick<CallEnd, 'outcome' | 'code' | 'followsWrite'>,
): FailureEffect | undefined {
  if (end.outcome === 'ok') return undefined;
  if (end.outcome === 'cancelled') return call.writes && call.isOwn ? 'warns' : undefined;
  const kind = requireCallKind(call.kind);
  const effect = kind.effectOf ? kind.effectOf(call, end) : 'fails';
  if (call.isOwn) return effect;
  // A failure at someone else's host weighs one degree less.
  return effect === 'fails' ? 'warns' : undefined;
}

/** The errors of Chromium and of Node, and what a proxy answers for an app that is down. */
const CONNECTION_ERROR =
  /^(net::|E(CONN|PIPE|NET|HOST|TIMEDOUT|AI_AGAIN|NOTFOUND)|50[234]$|(unsent|aborted|closed)$)/;

/** Whether a call ended as it would with its connection gone. An app's own refusal is no such end. */
export function isOfConnection({ outcome, code = '', isTransport }: CallEnd): boolean {
  return outcome !== 'ok' && (outcome !== 'error' || isTransport === true || CONNECTION_ERROR.test(code));
}

export function isAllowed(allow: Allow, name: string, code: string): boolean {
  return Object.entries(allow).some(
    ([pattern, codes]) => fits(pattern, name) && codes.some((allowed) => fits(allowed, code)),
  );
}

/** Such as `Method "answers.save"`. */
export function titleOf(kind: string, name: string): string {
  return `${requireCallKind(kind).title} "${name}"`;
}

/** What became of a call with this code, as words to follow its title. */
export function describeFailure(code: string): string {
  if (code === 'unanswered') return 'was never answered';
  if (code === 'aborted') return 'was aborted by the page';
  if (code === 'unsent') return 'could not be sent, since its connection had gone';
  if (code === 'cancelled') return 'was cut off by a navigation or by the end of its visit';
  return `failed with ${code}`;
}
