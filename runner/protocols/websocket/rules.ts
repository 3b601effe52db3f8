// What the config's `websocket`, or a message itself, says of replies.
import { fits } from '../../core/patterns.ts';
import type { SocketRule } from '../../core/plan.ts';
import { isObject } from '../../redaction/shapes.ts';
import type { Message } from './messages.ts';

/** Whether the rule says which messages expect a reply, so that nothing is left to infer. */
export function saysAll(rule: SocketRule | undefined): boolean {
  return rule?.id !== undefined || rule?.replies !== undefined;
}

export function replyNameOf(name: string, rule: SocketRule | undefined): string | undefined {
  return Object.entries(rule?.replies ?? {}).find(([pattern]) => fits(pattern, name))?.[1];
}

/** In JSON-RPC, every request with an id gets a response. */
export function isDeclaredCall(
  { id, name, value }: Message,
  route: string,
  rule: SocketRule | undefined,
): boolean {
  const isJsonRpc = isObject(value) && 'jsonrpc' in value && 'method' in value;
  if (id !== undefined && (rule?.id !== undefined || isJsonRpc)) return true;
  return replyNameOf(name ?? route, rule) !== undefined;
}

export function isDeclaredReply(
  name: string,
  reply: Pick<Message, 'name'>,
  rule: SocketRule | undefined,
): boolean {
  const pattern = replyNameOf(name, rule);
  return pattern !== undefined && fits(pattern, reply.name ?? '');
}
