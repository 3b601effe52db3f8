// Slow responses with no busy probe.
import type { Finding } from '../../core/diagnosis.ts';
import { formatCount, formatMs } from '../../core/format.ts';
import { COLD_SECONDS, poolTimes, type Course } from './course.ts';
import { hostEvidence, pressure } from './cpu.ts';
import { FULL, IDLE, ONE_CORE } from './fullness.ts';
import type { Wait } from '../../metrics/observations.ts';
import { samplesWith, type Server, type Usage } from './servers.ts';
import { MIN_TIMES } from './slowdown.ts';
import { highest, lengthOf, meanOf, type Span } from './spans.ts';
import { sumOf } from '../../core/numbers.ts';
import { during, levels, sentences } from './words.ts';

/** A call that always takes this long is slow, with no calmer time to compare it with. */
const SLOW_CALL_MS = 200;
/** So is one that takes this long, and three times its quickest. */
const QUEUED_CALL_MS = 100;

/** A step may hold any number of calls, so only a single call can be slow by its time alone. */
export function alwaysSlow(course: Course): { wait: Wait; span: Span; ms: number } | undefined {
  const { scenarios } = course.fold.run.plan;
  const span = { from: Math.max(course.whole.from, COLD_SECONDS), to: course.whole.to };
  const slow = course.waits.flatMap((wait) => {
    const scenario = scenarios.find(({ name }) => name === wait.scenario);
    // A browser's requests include downloads and long polls, and a slowed network is the user's own doing.
    const isCall = wait.role === 'call' || (wait.role === 'request' && scenario?.kind === 'protocol');
    if (!isCall || scenario?.network) return [];
    const times = course.times(wait, span);
    const ms = times.percentileOrZero(50);
    const isQueued = ms >= QUEUED_CALL_MS && ms >= 3 * poolTimes(wait.times).percentileOrZero(0);
    return times.count >= MIN_TIMES && (ms >= SLOW_CALL_MS || isQueued) ? { wait, span, ms } : [];
  });
  return highest(slow, ({ ms }) => ms);
}

/** A process with many threads that uses just one core may be held back by one of them. */
export function isIdle(usage: Usage): boolean {
  const { full, cpu, limit } = usage;
  return full !== null && pressure(usage) < IDLE && (limit === 'thread' || cpu < FULL || cpu > ONE_CORE);
}

/** A few users do not fill a server, and yet their time may all be its work. */
export function mayBeWork(course: Course, wait: Wait, span: Span, usages: Usage[]): boolean {
  return sumOf(usages, ({ cpu }) => 10 * cpu * lengthOf(span)) >= course.times(wait, span).sum / 2;
}

function signs(course: Course, server: Server, span: Span): string[] {
  const delay =
    meanOf(samplesWith(course, server, span, 'loopDelay'), ({ loopDelay }) => loopDelay?.maxMs) ?? 0;
  const queued = meanOf(samplesWith(course, server, span, 'mongo'), ({ mongo }) => mongo?.queued) ?? 0;
  return sentences(
    delay >= 100 &&
      `${server.name}'s event loop was held up for ${formatMs(delay)} at a time. With so little CPU, that points to synchronous I/O.`,
    queued >= 1 && `${server.name} had ${formatCount(queued)} operations queued for a lock or a ticket.`,
  );
}

export function waitingFinding(
  course: Course,
  servers: Server[],
  usages: Usage[],
  wait: Wait,
  span: Span,
): Finding {
  const calls = course.waits.filter(({ role }) => role === 'call' || role === 'request');
  const longest = highest(calls, (call) => course.times(call, span).sum);
  const call = longest && course.times(longest, span);
  const times = course.times(wait, span);
  return {
    kind: 'waiting',
    probe: null,
    text: `No probe was busy: ${levels(usages)}. The time went in waiting.`,
    evidence: sentences(
      `${course.label(wait)} took ${formatMs(times.percentileOrZero(50))} at the median ${during(course, span)}.`,
      longest &&
        call &&
        `Users waited most for ${longest.name}: ${formatMs(call.percentileOrZero(50))} at the median, with ${formatCount(call.count / lengthOf(span))} answered a second.`,
      ...servers.flatMap((server) => signs(course, server, span)),
      ...usages.slice(0, 1).flatMap(hostEvidence),
    ),
    next: 'Add a probe for whatever the app calls: its database, a proxy, another service. If those are idle too, look for a pool, a lock, a rate limit or a slow network.',
  };
}
