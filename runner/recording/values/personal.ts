// Tells the values that say who a visitor is from answers and choices, which people may share.
import { getOrCreate } from '../../core/maps.ts';
import { fieldsSentBy } from '../capture/fields.ts';
import { eventsOf, type CapturedVisit, type Json } from '../capture/types.ts';
import type { Slot, SlotSample } from './origins.ts';
import { isMachineMade } from './secrets.ts';

/** Tested against a name in snake case. */
const IDENTITY_NAME =
  /(^|_)((p|u|uu|gu|s)?id|code|email|(subj(ect)?|participant|respondent|worker|user|player|session)(_?(id|no|nr|num|number|name|label|key))?)$/;
/** What data and markup have, and sentences do not. */
const STRUCTURE = /[{}[\]<>=|\t]|\S[,;]\S/;
/** A shorter text is inside a response too often by chance. */
const MIN_LENGTH = 4;
/** Fewer answers on a scale may fill a stretch of it by chance. */
const MIN_COUNTED = 8;

export function namesIdentity(name: string): boolean {
  return IDENTITY_NAME.test(
    name
      .replace(/([a-z\d])([A-Z])/g, '$1_$2')
      .replaceAll('-', '_')
      .toLowerCase(),
  );
}

export function looksMade(text: string): boolean {
  return isMachineMade(text) || /^(?=.*\d)[a-z\d]{5,}$/i.test(text);
}

/** Whether the texts are what people write. Codes may be all letters too, but have one length. */
export function areProse({ samples, name }: Pick<Slot, 'samples' | 'name'>): boolean {
  const texts = samples.map(({ value }) => textOf(value));
  if (texts.some((text) => STRUCTURE.test(text))) return false;
  if (texts.every((text) => /\S\s+\S/.test(text))) return true;
  const areWords = texts.every((text) => /^[\p{L}\s.,!?'’-]+$/u.test(text) && !isMachineMade(text));
  return areWords && !namesIdentity(name) && new Set(texts.map(({ length }) => length)).size > 1;
}

export function isNumeric(value: Json): boolean {
  return typeof value === 'number' || (typeof value === 'string' && /^-?(0|[1-9]\d*)(\.\d+)?$/.test(value));
}

/** Whether distinct numbers are a counter's, with no gaps between them. */
export function countUp(values: Json[]): boolean {
  const numbers = values.map(Number);
  return numbers.length >= MIN_COUNTED && Math.max(...numbers) - Math.min(...numbers) === numbers.length - 1;
}

export function textOf(value: Json): string {
  return typeof value === 'string' ? value : JSON.stringify(value);
}

function hasReceived({ received }: CapturedVisit, value: Json, before = Infinity): boolean {
  const text = textOf(value);
  const earlier = received.filter(({ at }) => at < before);
  if (!/^\d+$/.test(text)) return text.length >= MIN_LENGTH && earlier.some((one) => one.text.includes(text));
  const whole = new RegExp(String.raw`(?<![\w.-])${text}(?![\w-]|\.\d)`);
  return earlier.some((one) => one.source !== 'headers' && whole.test(one.text));
}

/** The same for a field in each item of a list, such as `json.trials[2].rt`. */
function placeOf(where: string): string {
  return where.replace(/(?<!: (params|message|path))\[\d+\]/g, '[]');
}

/** Knows what all the recorded visits sent and got. */
export class PersonalValues {
  /** By a field's name and value. */
  private readonly senders = new Map<string, Set<CapturedVisit>>();

  /** The places at which some visit sent several values. */
  private readonly repeated = new Set<string>();

  constructor(private readonly visits: CapturedVisit[]) {
    for (const visit of visits) {
      const firsts = new Map<string, Json>();
      for (const event of eventsOf(visit)) {
        for (const { where, name, value } of fieldsSentBy(event)) {
          getOrCreate(this.senders, `${name} ${value}`, () => new Set()).add(visit);
          const place = placeOf(`${'name' in event ? event.name : ''}: ${where}`);
          if (getOrCreate(firsts, place, () => value) !== value) this.repeated.add(place);
        }
      }
    }
  }

  /** Whether visits sent other values in this slot, or inside it, in another call or item, as they do for each trial. */
  isOneOfSeveral({ where }: Pick<Slot, 'where'>): boolean {
    const place = placeOf(where);
    return [...this.repeated].some(
      (one) => one.startsWith(place) && /^[.[]?$/.test(one.charAt(place.length)),
    );
  }

  /** Whether each visit had a value of its own. Trials in a shuffled order differ too, but others send them elsewhere. */
  areOwn({ samples, name }: Pick<Slot, 'samples' | 'name'>): boolean {
    if (samples.length < 2 || new Set(samples.map(({ value }) => value)).size < samples.length) return false;
    const shared = samples.filter(
      (sample) =>
        (this.senders.get(`${name} ${textOf(sample.value)}`)?.size ?? 0) > 1 || this.wasOffered(sample),
    );
    return shared.length <= samples.length / 2;
  }

  /** Whether the app gave each visit its value, and did not offer it to the others. */
  areIssued(samples: SlotSample[]): boolean {
    return (
      samples.every(({ visit, value, at }) => hasReceived(visit, value, at)) &&
      !samples.every((sample) => this.wasOffered(sample))
    );
  }

  /** Whether the app gave each visit its value, and most of those to few others, as it deals items from a pool. */
  areDealt(samples: SlotSample[]): boolean {
    return (
      this.areIssued(samples) && samples.filter((one) => this.wasOffered(one)).length < samples.length / 2
    );
  }

  /** Whether each visit got a code of the value's length, and never sent it. The page may have made the one from the other. */
  mayBeDerived(samples: SlotSample[]): boolean {
    return samples.every(({ visit, value, at }) => {
      const pattern = new RegExp(
        String.raw`(?<![\w-]|nonce[=-]["']?)[\w-]{${textOf(value).length}}(?![\w-])`,
        'g',
      );
      const bodies = visit.received.filter((one) => one.source === 'body' && one.at < at);
      const codes = new Set(bodies.flatMap(({ text }) => text.match(pattern) ?? []));
      const sent = JSON.stringify(eventsOf(visit).flatMap(fieldsSentBy));
      const isOwn = (code: string): boolean =>
        this.visits.every((one) => one === visit || !hasReceived(one, code));
      return [...codes].some((code) => looksMade(code) && !sent.includes(code) && isOwn(code));
    });
  }

  private wasOffered({ visit, value, at }: SlotSample): boolean {
    if (!hasReceived(visit, value, at)) return false;
    return this.visits.filter((one) => hasReceived(one, value)).length > Math.max(1, this.visits.length / 2);
  }
}
