// Whether each replay was a person of its own. One that repeats another's code overwrites that person's row, and the
// app's replies need not show it.
import { getOrCreate } from '../../core/maps.ts';
import { addressOf } from '../capture/addresses.ts';
import { fieldsIn, fieldsSentBy, PATH_FIELD, type Field } from '../capture/fields.ts';
import type { CapturedVisit } from '../capture/types.ts';
import { fromClock, isNamedByTime } from '../values/clock.ts';
import type { Slot, SlotSample } from '../values/origins.ts';
import { areProse, isNumeric, looksMade, namesIdentity, PersonalValues, textOf } from '../values/personal.ts';
import { byName, type Effect, type Sides } from './effects.ts';

/** With this many browsers, any word that never repeats is taken to identify them. */
const MIN_FOR_IDENTITY = 5;

/** What it sent, and where it was sent to. */
function fieldsOf({ event }: Effect): Field[] {
  const landing = 'landing' in event && event.landing ? addressOf(new URL(event.finalUrl)).path : [];
  return [...fieldsSentBy(event), ...fieldsIn(landing, 'redirect', PATH_FIELD)];
}

/** Every place at which the visits sent a value, by the call, its number among those of its name, and the field. */
function slotsOf(visits: CapturedVisit[]): Map<string, Slot> {
  const slots = new Map<string, Slot>();
  for (const visit of visits) {
    for (const [nth, effect] of [...byName(visit).values()].flatMap((effects) => [...effects.entries()])) {
      for (const { where: field, name, value } of fieldsOf(effect)) {
        const where = `${effect.name}: ${field}`;
        const slot = getOrCreate(slots, `${nth} ${where}`, (): Slot => ({
          where,
          name,
          samples: [],
          isSecret: false,
        }));
        slot.samples.push({ visit, value, at: effect.event.at });
      }
    }
  }
  return slots;
}

/** Whether the values are names or codes, and not measurements, times or prose. */
function identifies(slot: Slot): boolean {
  const { samples, name } = slot;
  const texts = samples.map(({ value }) => textOf(value));
  if (areProse(slot) || texts.some((text) => /\s/.test(text)) || (fromClock(samples) && !isNamedByTime(slot)))
    return false;
  if (samples.every(({ value }) => isNumeric(value)))
    return namesIdentity(name) && (samples.length >= MIN_FOR_IDENTITY || texts.every(looksMade));
  return (
    samples.length >= MIN_FOR_IDENTITY ||
    texts.every(looksMade) ||
    (namesIdentity(name) && name !== PATH_FIELD)
  );
}

/** Whether the values differ only by what the journey may repeat: its row, its draws, or its user's number. */
function isChosen({ samples }: Slot): boolean {
  const restOf =
    (pick: (visit: CapturedVisit) => unknown[]) =>
    ({ visit, value }: SlotSample) =>
      pick(visit)
        .flatMap((given) => fieldsIn(given as SlotSample['value'], ''))
        .map((field) => String(field.value).trim().toLowerCase())
        .filter((part) => part !== '' && textOf(value).toLowerCase().includes(part))
        .map((part) => textOf(value).toLowerCase().replace(part, '…'));
  const sources = [
    restOf(({ row }) => [row]),
    restOf(({ user }) => [user]),
    restOf(({ draws }) => [...draws.values()].map(({ value }) => value)),
  ];
  return sources.some((rests) => {
    const [first = [], ...others] = samples.map(rests);
    return first.some((rest) => others.every((other) => other.includes(rest)));
  });
}

function valueOf(slot: Slot | undefined, visit: CapturedVisit): SlotSample['value'] | undefined {
  return slot?.samples.find((sample) => sample.visit === visit)?.value;
}

export function sharedIdentities({ browsers, replays }: Sides): string[] {
  const personal = new PersonalValues(browsers);
  const all = slotsOf([...browsers, ...replays]);
  const own = [...slotsOf(browsers)].filter(([, slot]) => identifies(slot) && personal.areOwn(slot));
  const chosen = own.filter(([, slot]) => isChosen(slot));
  const accounts = chosen.filter(([, { name }]) => namesIdentity(name)).map(([key]) => all.get(key));
  /** The journey itself may send one person twice, with a row that repeats or an account that it picks. */
  const areOnePerson = (a: CapturedVisit, b: CapturedVisit): boolean =>
    (Object.keys(a.row).length > 0 && JSON.stringify(a.row) === JSON.stringify(b.row)) ||
    accounts.some((slot) => valueOf(slot, a) !== undefined && valueOf(slot, a) === valueOf(slot, b));
  /** By the browsers' values: the first place at which they sent those. */
  const firstPlaces = new Map<string, Slot>();
  return own
    .filter((entry) => !chosen.includes(entry))
    .flatMap(([key, { where, samples }]) => {
      const slot = all.get(key) as Slot;
      const first = getOrCreate(
        firstPlaces,
        samples.map(({ value }) => textOf(value)).join('\n'),
        () => slot,
      );
      return slot.samples
        .filter(({ visit }) => replays.includes(visit))
        .flatMap(({ visit, value }) => {
          const twin = slot.samples.find(
            (one) => one.visit !== visit && one.value === value && !areOnePerson(one.visit, visit),
          );
          const whose = twin && (browsers.includes(twin.visit) ? "a browser's" : "another replay's");
          if (whose) return `each browser had a value of its own at ${where}, and a replay had ${whose}`;
          const isKept = textOf(valueOf(first, visit) ?? value) === textOf(value);
          return isKept
            ? []
            : `each browser had one value at ${first.where} and at ${where}, and a replay had two`;
        });
    });
}
