// Finds the message that a reply belongs to where an id or the config says so, and nothing is left to order.
import type { SocketRule } from '../../core/plan.ts';
import { isNewsFor } from './meanings.ts';
import { chooseByOrder, isOthersEcho, lastPartOf, type Arrival, type Request } from './pairing.ts';
import { isDeclaredReply, replyNameOf } from './rules.ts';

/** `alike` are the waiting messages that have the reply's id. */
export function requestById(
  alike: Request[],
  reply: Arrival,
  route: string,
  rule: SocketRule | undefined,
): Request | undefined {
  const mayAnswer = ({ name = route }: Request): boolean =>
    replyNameOf(name, rule) === undefined
      ? rule?.id !== undefined || !isNewsFor(name, reply.name)
      : reply.refusal !== undefined || isDeclaredReply(name, reply, rule);
  const candidates = alike.filter(mayAnswer);
  const request = (candidates.length > 1 ? chooseByOrder(candidates, reply, 1) : undefined) ?? candidates[0];
  if (!request || request.isDeclared || reply.refusal !== undefined) return request;
  // A push may count its own ids, or name the same thing.
  const mayBeChance = !request.hasNewId || /^\d{1,9}$/.test(reply.id ?? '');
  return mayBeChance && isPushFor(request, reply) ? undefined : request;
}

/** Whether it is of a kind that comes unasked, and has never answered such a message. */
export function isPushFor(request: Request, reply: Arrival): boolean {
  const { habit } = lastPartOf(reply);
  return habit.isPush && !request.habit.isAnsweredBy(habit);
}

/** The oldest message whose reply has this name by the config's `replies`. */
export function requestByRule(
  waiting: Request[],
  reply: Arrival,
  route: string,
  rule: SocketRule | undefined,
): Request | undefined {
  return waiting.find(
    (request) =>
      (request.id === undefined || rule?.id === undefined) &&
      isDeclaredReply(request.name ?? route, reply, rule) &&
      !isOthersEcho(request, reply),
  );
}
