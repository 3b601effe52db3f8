// Whether replays have the effects that the recorded browsers had. That a replay passes proves little: an app may
// answer 200 to a request that it ignores. No I/O.
import { foldCodes } from '../capture/codes.ts';
import type { CapturedVisit } from '../capture/types.ts';
import { hasLeft, type Sides } from './effects.ts';
import { sharedIdentities } from './people.ts';
import { differingReplies } from './replies.ts';
import { differingSequences } from './sequence.ts';

/** A clause for each difference. The replays that `failed` are compared as far as they got. */
export function differences(sides: Sides, failed: CapturedVisit[] = []): string[] {
  foldCodes([...sides.browsers, ...sides.replays, ...failed]);
  const all = { ...sides, replays: [...sides.replays, ...failed] };
  const stayed = (visits: CapturedVisit[]): CapturedVisit[] => visits.filter((visit) => !hasLeft(visit));
  const whole = { browsers: stayed(sides.browsers), replays: stayed(sides.replays) };
  return [...new Set([...differingReplies(all), ...sharedIdentities(all), ...differingSequences(whole)])];
}
