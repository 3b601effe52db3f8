// Whether the app answered the replays as it answered the browsers: their statuses, redirects, replies and pushes.
import { refusalOf } from '../../protocols/common/refusal.ts';
import { fieldsSentBy } from '../capture/fields.ts';
import {
  eventsOf,
  parseJson,
  type CapturedRequest,
  type CapturedVisit,
  type Json,
} from '../capture/types.ts';
import { counterparts, effectsOf, type Effect, type Sides } from './effects.ts';
import { differingJson, differingWords, wordsIn, type Difference } from './shapes.ts';

/** A browser with a cache may get one of these where a replay gets a 200. */
const LIKE_200 = new Set([206, 304]);
/** With fewer browsers, a word that all of them were shown may be one visitor's own. */
const MIN_FOR_WORDS = 3;

function statusOf({ status }: CapturedRequest): number {
  return LIKE_200.has(status) ? 200 : status;
}

function differingRedirect(
  name: string,
  requests: CapturedRequest[],
  got: CapturedRequest,
): string | undefined {
  const landings = new Set(requests.map(({ landing }) => landing ?? 'no other page'));
  const landing = got.landing ?? 'no other page';
  if (landings.has(landing)) return undefined;
  return `${name} led browsers to ${[...landings].slice(0, 2).join(' or ')}, and a replay to ${landing}`;
}

function differingStatus(
  name: string,
  requests: CapturedRequest[],
  got: CapturedRequest,
): string | undefined {
  const statuses = new Set(requests.map(statusOf));
  if (statuses.has(statusOf(got))) return undefined;
  return `${name} gave browsers ${[...statuses].join(' or ')}, and a replay ${statusOf(got)}`;
}

function differingBody(
  copy: Effect,
  requests: CapturedRequest[],
  typed: Set<string>,
): Difference | undefined {
  const { text = '' } = copy.event as CapturedRequest;
  const texts = requests.flatMap((request) => request.text ?? []);
  const values = texts.map(parseJson);
  if (texts.length === 0) return undefined;
  if (values.every((value) => value !== undefined))
    return differingJson(values, parseJson(text), copy.writes);
  // What is read may change with each visitor, but the page after a write says how that went.
  const isOutcome = copy.writes || (requests.every(({ isDocument }) => isDocument) && followsWrite(copy));
  return differingWords(texts, text, typed, isOutcome && texts.length >= MIN_FOR_WORDS);
}

function followsWrite({ visit, event }: Effect): boolean {
  const effects = effectsOf(visit);
  return effects[effects.findIndex((effect) => effect.event === event) - 1]?.writes === true;
}

function replyOf({ event }: Effect): { value: Json | undefined }[] {
  if ((event.kind !== 'method' && event.kind !== 'send') || event.resultAt === undefined) return [];
  if (event.kind === 'method' && event.error !== undefined) return [];
  return [{ value: 'reply' in event && Array.isArray(event.reply) ? event.reply.at(-1) : event.result }];
}

function answeredWith(name: string, difference: Difference | undefined): string | undefined {
  return difference && `${name} answered browsers with ${difference[0]}, and a replay with ${difference[1]}`;
}

function differingReply(copy: Effect, originals: Effect[], typed: Set<string>): string | undefined {
  const { name, event } = copy;
  if ('status' in event) {
    const requests = originals.map((one) => one.event as CapturedRequest).filter(({ status }) => status > 0);
    if (requests.length === 0) return undefined;
    const alike = requests.filter(({ landing }) => landing === event.landing);
    return (
      differingRedirect(name, requests, event) ??
      differingStatus(name, alike, event) ??
      answeredWith(name, differingBody(copy, alike, typed))
    );
  }
  const [got] = replyOf(copy);
  const values = originals.flatMap(replyOf).map(({ value }) => value);
  return got && values.length > 0 ? answeredWith(name, differingJson(values, got.value, true)) : undefined;
}

/** A message that expects no reply may be refused by a push. */
function differingPushes(browsers: CapturedVisit[], { pushes }: CapturedVisit): string[] {
  const known = new Set(browsers.flatMap((visit) => visit.pushes.map(({ key }) => key)));
  const refusals = pushes.filter(
    ({ key, name, result }) =>
      !known.has(key) && (refusalOf(result) ?? refusalOf({ type: name })) !== undefined,
  );
  const awaited = browsers.flatMap(eventsOf).filter((event) => event.kind === 'receive');
  const others = [...new Set(awaited.map(({ key }) => key))].flatMap((key) => {
    const values = awaited.filter((push) => push.key === key).map(({ result }) => result);
    const own = pushes.filter((push) => push.key === key);
    // Some of them may be news of other people.
    const found = own.map(({ result }) => differingJson(values, result, false));
    const [first] = found.includes(undefined) ? [] : found;
    return first ? `the push ${own[0]?.name} brought browsers ${first[0]}, and a replay ${first[1]}` : [];
  });
  return [
    ...refusals.map(({ name }) => `a replay was sent the error ${name}, and no browser was`),
    ...others,
  ];
}

export function differingReplies(sides: Sides): string[] {
  const sent = [...sides.browsers, ...sides.replays].flatMap(eventsOf).flatMap(fieldsSentBy);
  const typed = wordsIn(
    sent.flatMap(({ where, value }) => (/^(headers|path)/.test(where) ? [] : String(value))).join(' '),
  );
  return [
    ...counterparts(sides).flatMap(({ copy, originals }) => differingReply(copy, originals, typed) ?? []),
    ...sides.replays.flatMap((replay) => differingPushes(sides.browsers, replay)),
  ];
}
