// Checks what the dashboard's page has sent.
import type { Action, DisruptAction } from '../core/control.ts';
import { MAX_DURATION_MS } from '../core/duration.ts';
import { MAX_USERS } from '../core/plan.ts';

const MAX_RATE = 100_000;
const MAX_BURST_MS = 3_600_000;
const MAX_NOTE_LENGTH = 500;

/** Validates an action from outside. Returns a copy with only its known keys, or the reason that it is invalid. */
export function readAction(given: unknown): Action | DisruptAction | string {
  const { kind, users, perSecond, people, overMs, text, share, forMs } = (given ?? {}) as Record<
    string,
    unknown
  >;
  const isUpTo = (value: unknown, most: number): value is number =>
    typeof value === 'number' && value > 0 && value <= most;
  // How many is too many depends on the machine.
  const isCount = (value: unknown): value is number => Number.isSafeInteger(value) && (value as number) > 0;
  switch (kind) {
    case 'users':
      return isCount(users) ? { kind, users } : 'Give a whole number of users, from 1 up.';
    case 'rate':
      return isUpTo(perSecond, MAX_RATE)
        ? { kind, perSecond }
        : 'Give a rate above 0, and up to 100,000 a second.';
    case 'burst':
      if (!isCount(people) || people > MAX_USERS)
        return 'Give a whole number of people, from 1 to 1,000,000.';
      return isUpTo(overMs, MAX_BURST_MS)
        ? { kind, people, overMs }
        : 'Give the burst a length of up to an hour.';
    case 'note':
      return typeof text === 'string' && text.trim() !== '' && text.length <= MAX_NOTE_LENGTH
        ? { kind, text: text.trim() }
        : `A note has from 1 to ${MAX_NOTE_LENGTH} characters.`;
    case 'disconnect':
    case 'offline':
    case 'reload':
      if (!isUpTo(share, 1)) return 'Give a share of the users, above 0% and up to 100%.';
      if (kind !== 'offline') return { kind, share, forMs: 0 };
      return isUpTo(forMs, MAX_DURATION_MS)
        ? { kind, share, forMs }
        : 'Give the time offline a length above 0.';
    case 'pause':
    case 'resume':
    case 'stop':
      return { kind };
    default:
      return 'There is no such action.';
  }
}
