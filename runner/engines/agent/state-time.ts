// Finds when a state that holds now began, by looking for the last change that could have brought it about.
import type { Reached } from '../../core/response.ts';
import { ancestorsOf, log, startedAt, wasObservedAt, type Change } from './changes.ts';

/** What a state rests on. `hidden` is for those that no mutation shows, such as a field's value. */
export type Basis = 'presence' | 'absence' | 'text' | 'attributes' | 'hidden';

export interface StateFacts {
  basis: Basis;
  elements: Element[];
  /** Whether the locator itself matches on text. */
  byText: boolean;
}

/** Two times this close together count as the same. */
const CLOSE_MS = 25;
/** A node that changed this often is ticking, so its last change proves nothing. */
const TICKING_CHANGES = 3;
const SHOWS_OR_HIDES = /^(class|style|hidden|open|inert|disabled|popover|aria-.*|data-state)$/;

function sourceOf({ type, target }: MutationRecord): Node {
  return type === 'characterData' ? (target.parentNode ?? target) : target;
}

function tickingTest(changes: Change[]): (record: MutationRecord) => boolean {
  const counts = new Map<Node, Map<string | null, { at: number; times: number }>>();
  for (const { at, records } of changes) {
    for (const record of records) {
      const byAttribute =
        counts.get(sourceOf(record)) ?? new Map<string | null, { at: number; times: number }>();
      const seen = byAttribute.get(record.attributeName);
      if (seen?.at !== at) byAttribute.set(record.attributeName, { at, times: (seen?.times ?? 0) + 1 });
      counts.set(sourceOf(record), byAttribute);
    }
  }
  return (record) => (counts.get(sourceOf(record))?.get(record.attributeName)?.times ?? 0) >= TICKING_CHANGES;
}

/** `sure` changes touch just what was awaited; `likely` ones may be the cause, unless they keep happening. */
function causeTest({
  basis,
  elements,
  byText,
}: StateFacts): (record: MutationRecord) => 'sure' | 'likely' | undefined {
  const own = new Set<Node>(elements);
  const above = new Set(elements.flatMap((element) => [...ancestorsOf(element)]));
  const touches = (nodes: NodeList): boolean => [...nodes].some((node) => above.has(node));
  return (record) => {
    const source = sourceOf(record);
    if (record.type === 'attributes') {
      if (own.has(source) && basis === 'attributes') return 'sure';
      const shows = SHOWS_OR_HIDES.test(record.attributeName ?? '');
      return own.has(source) || (shows && (above.has(source) || own.size === 0)) ? 'likely' : undefined;
    }
    if (touches(record.addedNodes) || touches(record.removedNodes)) return 'sure';
    if (own.size === 0)
      return record.type === 'characterData' || record.removedNodes.length > 0 ? 'likely' : undefined;
    if (own.has(source) && (basis === 'text' || byText)) return 'sure';
    if ([...ancestorsOf(source)].some((node) => own.has(node))) return 'likely';
    // One of a list that is gone may be what made the count right.
    return basis === 'absence' && above.has(source) && record.removedNodes.length > 0 ? 'likely' : undefined;
  };
}

/** The last time before `cause` at which the state may have held already, as in a list that is drawn anew for each item. */
function changedBefore(cause: number, { elements }: StateFacts): number {
  const above = new Set(elements.flatMap((element) => [...ancestorsOf(element)]));
  const records = log.changes.find(({ at }) => at === cause)?.records ?? [];
  const isOnlyAdded =
    records.every(({ removedNodes }) => removedNodes.length === 0) &&
    records.some(({ addedNodes }) => [...addedNodes].some((node) => above.has(node)));
  if (isOnlyAdded) return 0;
  const isNear = (record: MutationRecord): boolean =>
    above.size === 0 || above.has(sourceOf(record)) || elements.some((one) => one.contains(record.target));
  return (
    log.changes.findLast(({ at, records }) => at < cause && records.some(isNear))?.at ?? log.forgottenUntil
  );
}

/** The state began after `after`, if `waited`; otherwise it may have held all along. It was seen to hold at `seenAt`. */
export function timeOfState(facts: StateFacts, after: number, waited: boolean, seenAt: number): Reached {
  const changes = log.changes.filter(({ at }) => at > after && at <= seenAt);
  const isNarrow = seenAt - after <= CLOSE_MS;
  if (facts.basis === 'hidden') return { at: seenAt, exact: isNarrow };

  const causeOf = causeTest(facts);
  const isTicking = tickingTest(changes);
  const causes: number[] = [];
  let tickedAt: number | undefined;
  for (const { at, records } of changes) {
    for (const record of records) {
      const likelihood = causeOf(record);
      if (likelihood === 'likely' && isTicking(record)) tickedAt = at;
      else if (likelihood && causes.at(-1) !== at) causes.push(at);
      if (causes.at(-1) === at) break;
    }
  }
  const cause = causes.at(-1);
  if (log.forgottenUntil > Math.max(after, cause ?? 0)) return { at: seenAt, exact: isNarrow };
  if (cause !== undefined) {
    // With no element left to ask about, any of the changes may have been the one.
    const isAmbiguous = facts.elements.length === 0 && cause - (causes[0] ?? cause) > CLOSE_MS;
    return { at: cause, exact: !isAmbiguous, quietMs: cause - changedBefore(cause, facts) };
  }
  if (startedAt > after) return { at: startedAt, exact: true };
  const isBlind = facts.elements.some((element) => !wasObservedAt(element, after));
  if (waited) {
    const lastChange = changes.at(-1)?.at;
    const wokeIt = lastChange !== undefined && seenAt - lastChange <= CLOSE_MS;
    return { at: wokeIt ? lastChange : seenAt, exact: isNarrow || (wokeIt && !isBlind) };
  }
  if (isBlind) return { at: seenAt, exact: isNarrow };
  return tickedAt === undefined ? { at: null, exact: true } : { at: tickedAt, exact: isNarrow };
}
