// What a replay checks of each response. It has no page on which to see that the app ignored it, so under load only
// these stop it from passing without having stored anything.
import { refusalOf } from '../../protocols/common/refusal.ts';
import type { AlignedNode } from '../capture/align.ts';
import { isObject, parseJson, type CapturedRequest, type Json } from '../capture/types.ts';
import { call, quote, type Code } from '../code/code.ts';
import { LANDS_ON, SAYS } from '../code/helpers.ts';
import { looksMade } from '../values/personal.ts';
import type { Secrets } from '../values/secrets.ts';

/** With fewer visits, a segment that was the same for all may still be a code. */
const MIN_VISITS = 3;
const SUCCESS_WORD = /^(ok|success|saved|stored|done|accepted)$/i;

/** The path that all visits were redirected to, with a `*` for what differed. */
function landingOf(requests: CapturedRequest[], secrets: Secrets): string | undefined {
  if (!requests.every(({ landing }) => landing !== undefined)) return undefined;
  const paths = requests.map(({ finalUrl }) => new URL(finalUrl).pathname.split('/'));
  const [first = []] = paths;
  if (paths.some(({ length }) => length !== first.length)) return undefined;
  const isFixed = (segment: string, at: number): boolean =>
    paths.every((path) => path[at] === segment) &&
    !(looksMade(segment) && /\d[a-z]/i.test(segment)) &&
    secrets.hide(segment) === segment;
  const pattern = first.map((segment, at) => (isFixed(segment, at) ? segment : '*'));
  return requests.length >= MIN_VISITS ? pattern.join('/') : undefined;
}

/** Whether the field is one by which an app says that it did the work, and says so here. */
export function saysSuccess(field: string, value: Json | undefined): boolean {
  if (value === true) return refusalOf({ [field]: false }) !== undefined;
  return (
    typeof value === 'string' && SUCCESS_WORD.test(value) && refusalOf({ [field]: 'failed' }) !== undefined
  );
}

function successOf(requests: CapturedRequest[]): [field: string, value: Json] | undefined {
  const replies = requests.map(({ text }) => parseJson(text));
  const [first] = replies;
  return Object.entries(isObject(first) ? first : {}).find(
    ([field, value]) =>
      saysSuccess(field, value) && replies.every((one) => isObject(one) && one[field] === value),
  );
}

export function withChecks(code: Code, { seen }: AlignedNode<CapturedRequest>, secrets: Secrets): Code {
  const requests = [...seen.values()];
  const landing = landingOf(requests, secrets);
  if (landing !== undefined) return call([code, '.then'], call(LANDS_ON, quote(landing)));
  const [field, value] = successOf(requests) ?? [];
  if (field === undefined) return code;
  return call([code, '.then'], call(SAYS, quote(field), typeof value === 'string' ? quote(value) : 'true'));
}
