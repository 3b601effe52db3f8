// One function that takes a large share of a server's thread.
import { formatMs, formatPercent } from '../../core/format.ts';
import { hottestFunction } from '../profiles/hottest.ts';
import { pressure } from './cpu.ts';
import { IDLE } from './fullness.ts';
import { lengthOf, meanOf } from './periods.ts';
import type { RunHistory } from './run-history.ts';
import { peakProfile, samplesWith, type ServerUsage } from './servers.ts';
import { during, sentences, share } from './words.ts';
import { canExplain, type Cause, type Strain } from './strain.ts';

/** The least share of the profile: for the app's own function, for a package's, and where nothing was slow. */
const MIN_SHARE = { app: 0.3, library: 0.4, keptUp: 0.5 };
/** The profile must show the function at work for this long, or it is too few samples. */
const MIN_MS = 300;

function hotFunctionOn(history: RunHistory, strain: Strain, usage: ServerUsage): Cause | undefined {
  const { server, period } = usage;
  const profile = peakProfile(history, usage)?.peak;
  const hot = profile && hottestFunction(profile.tree);
  if (!profile || !hot || hot.ms < MIN_MS) return undefined;
  const part = hot.ms / profile.busyMs;
  const isOwn = hot.owner.kind === 'app';
  if (!strain.isSlow && !(isOwn && part >= MIN_SHARE.keptUp)) return undefined;
  if (part < (isOwn ? MIN_SHARE.app : MIN_SHARE.library)) return undefined;

  // Calls that come together wait for each other on a thread that is idle on average.
  const stallMs =
    meanOf(samplesWith(history, server, period, 'loopDelay'), ({ loopDelay }) => loopDelay?.maxMs) ?? 0;
  const isStalling = stallMs >= 0.25 * strain.addedMs;
  const workMs = (1000 * lengthOf(period) * hot.ms) / profile.durationMs;
  const isMostOfWork = part >= MIN_SHARE.keptUp && pressure(usage) >= IDLE;
  if (!isStalling && !isMostOfWork && !canExplain(strain, usage, 2 * workMs)) return undefined;

  const isNamed = hot.name !== '(anonymous)';
  const called = hot.caller && !hot.caller.startsWith('(anonymous)') ? `, which ${hot.caller} calls,` : '';
  const title = isNamed
    ? `The function ${hot.name} (${hot.location})`
    : `The function at ${hot.location}${called}`;
  const profiled = { from: profile.fromSecond, to: profile.toSecond + 1 };
  return {
    server: server.name,
    finding: {
      kind: 'hot-function',
      probe: server.name,
      text: `${title} took ${formatPercent(100 * part)} of ${server.name}'s busy time${hot.callee ? `, mostly in ${hot.callee}` : ''}.`,
      evidence: sentences(
        `It ran for ${formatMs(hot.ms)} of the ${formatMs(profile.durationMs)} that were profiled ${during(history, profiled)}.`,
        (isNamed || !called) && hot.caller && `It was called by ${hot.caller}.`,
        `${server.name} was at ${share(usage)} ${during(history, period)}.`,
        stallMs >= 50 &&
          `Its event loop was held up for ${formatMs(stallMs)} at a time, in which it answered nobody.`,
      ),
      next: `Make ${isOwn ? 'that function' : `the call into ${hot.owner.name}`} cheaper, keep its result, or move it to another thread or process, and run again.`,
    },
  };
}

export function hotFunction(history: RunHistory, strain: Strain): Cause | undefined {
  const busiestFirst = strain.usages.toSorted((a, b) => b.cpu - a.cpu);
  return busiestFirst.flatMap((usage) => hotFunctionOn(history, strain, usage) ?? [])[0];
}
