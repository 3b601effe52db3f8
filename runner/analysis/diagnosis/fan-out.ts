// Updates for each user that grow with the number of users, so that the work grows with its square.
import type { Finding } from '../../core/diagnosis.ts';
import { formatCount, formatPercent, plural } from '../../core/format.ts';
import { PROTOCOLS } from '../../protocols/index.ts';
import type { RunHistory } from './run-history.ts';
import { maxBy } from './periods.ts';

import { sentences } from './words.ts';

/** The edges of three levels of load, as shares of the most users. */
const EDGES = [0, 0.4, 0.7, 1];
const MIN_USERS = 8;
/** A call that changes a few of its caller's own documents is no fan-out. */
const MIN_UPDATES_PER_CALL = 4;
/** Where a write reaches under half of the users, as in rooms, fewer updates than this are no load worth a word. */
const MIN_UPDATES_PER_SECOND = 1000;
/** Updates for each user must grow at least as users to this power. */
const MIN_POWER = 0.5;

interface LoadLevel {
  users: number;
  /** Updates for each user and second, and for each call of the kind that causes them. */
  perUser: number;
  perCall: number;
}

function levelsOf({ users, mostUsers, fold }: RunHistory): (LoadLevel | undefined)[] {
  const sums = EDGES.slice(1).map(() => ({ seconds: 0, users: 0, updates: 0, calls: 0 }));
  fold.timeline.moments.forEach(({ activity }, second) => {
    const level = users[second] ?? 0;
    const sum = sums[EDGES.findIndex((edge) => level <= edge * mostUsers) - 1];
    if (!sum || mostUsers < MIN_USERS) return;
    sum.seconds++;
    sum.users += level;
    sum.updates += activity.updates;
    sum.calls += activity.updateCauses;
  });
  return sums.map(({ seconds, users, updates, calls }) =>
    seconds < 2 || calls < 5
      ? undefined
      : { users: users / seconds, perUser: updates / users, perCall: updates / calls },
  );
}

/** A finding; or a question, if each call brings many updates and the load did not vary enough to tell why. */
export function fanOut(history: RunHistory): Finding | string | undefined {
  const { totals } = history.fold;
  const protocol = maxBy(PROTOCOLS, ({ updates }) => (updates ? totals.count(updates.metric) : -1));
  if (!protocol?.updates) return undefined;
  const { metric, noun, cause, advice } = protocol.updates;
  const [low, middle, high] = levelsOf(history);
  if (!high || high.perCall < MIN_UPDATES_PER_CALL) return undefined;
  if (high.perCall < high.users / 2 && high.perUser * high.users < MIN_UPDATES_PER_SECOND) return undefined;
  const rises = (measure: 'perUser' | 'perCall'): boolean =>
    low !== undefined &&
    low[measure] > 0 &&
    high[measure] >= low[measure] * (high.users / low.users) ** MIN_POWER;
  // A journey's later pages may bring more updates than its first, but that is one jump and no steady growth.
  const isSteady = low && middle && middle.perCall > 1.2 * low.perCall && high.perCall > 1.2 * middle.perCall;
  // A full server answers fewer calls for each user. Messages that it sends by the clock then grow for each call alone.
  if (!isSteady || !rises('perCall') || !rises('perUser')) {
    return (!low || !middle) && high.perCall >= Math.max(10, high.users / 2)
      ? `Each ${cause.noun} call came with ${formatCount(high.perCall)} data messages. A run with --ramp would show whether they grow with the users.`
      : undefined;
  }
  const top = maxBy(totals.values('name', metric), (name) => totals.count(metric, { name }));
  const at = ({ users }: LoadLevel): string => `at ${plural(Math.round(users), 'user')}`;
  return {
    kind: 'fan-out',
    probe: null,
    text: `${protocol.title} messages fan out: each user got ${formatCount(low.perUser)} updates a second ${at(low)}, and ${formatCount(high.perUser)} ${at(high)}.`,
    evidence: sentences(
      `A ${cause.noun} call came with ${[low, middle, high].map((level) => `${formatCount(level.perCall)} updates ${at(level)}`).join(', ')}. That is a correlation.`,
      top !== undefined &&
        `${formatPercent((100 * totals.count(metric, { name: top })) / totals.count(metric))} of all data messages were about the ${noun} ${top}.`,
    ),
    next: advice,
  };
}
