// When the people of a burst from the dashboard come. Its clock stands still in a pause, and the load's end cuts it off.
import type { RunEvent } from '../core/events.ts';
import { sumOf } from '../core/numbers.ts';
import { burstShareAt } from './arrivals.ts';

type ControlEvent = Extract<RunEvent, { type: 'control' }>;

/** A time in which a burst's people come, as if it had been sent at `startMs`. */
interface Stretch {
  startMs: number;
  fromMs: number;
  toMs: number;
}

export interface ExtraBurst {
  people: number;
  overMs: number;
  stretches: Stretch[];
}

/** A pause that has not ended is taken to end at `resumedMs`. */
function pausesOf(controls: ControlEvent[], resumedMs: number): { fromMs: number; toMs: number }[] {
  const timesOf = (kind: 'pause' | 'resume'): number[] =>
    controls.flatMap(({ action, atMs }) => (action.kind === kind ? atMs : []));
  const resumes = timesOf('resume');
  return timesOf('pause').map((fromMs, index) => ({
    fromMs,
    toMs: resumes[index] ?? Math.max(fromMs, resumedMs),
  }));
}

/** If the run is paused, the bursts are given as they would go on at `resumedMs`. */
export function extraBursts(controls: ControlEvent[], resumedMs = Infinity): ExtraBurst[] {
  const pauses = pausesOf(controls, resumedMs);
  return controls.flatMap(({ action, atMs, untilMs = Infinity }) => {
    if (action.kind !== 'burst') return [];
    const stretches = [{ startMs: atMs, fromMs: atMs, toMs: untilMs }];
    for (const { fromMs, toMs } of pauses.filter((pause) => pause.fromMs >= atMs)) {
      const last = stretches.at(-1)!;
      last.toMs = Math.min(untilMs, fromMs);
      stretches.push({ startMs: last.startMs + toMs - fromMs, fromMs: toMs, toMs: untilMs });
    }
    const { people, overMs } = action;
    return { people, overMs, stretches: stretches.filter(({ fromMs, toMs }) => fromMs < toMs) };
  });
}

/** How many of a burst's people do not come if it has only `leftMs`. Their times are random, so it may be one off. */
export function peopleCutOff(
  { people, overMs }: Pick<ExtraBurst, 'people' | 'overMs'>,
  leftMs: number,
): number {
  // The first comes at once.
  const coming = leftMs > 0 ? Math.round(people * burstShareAt(leftMs, overMs) + 0.5) : 0;
  return Math.max(0, people - coming);
}

export function peopleTooLate(burst: ExtraBurst): number {
  return peopleCutOff(
    burst,
    sumOf(burst.stretches, ({ fromMs, toMs }) => toMs - fromMs),
  );
}

/** About how many of a burst's people come between these times. */
export function peopleBetween(
  { people, overMs, stretches }: ExtraBurst,
  fromMs: number,
  toMs: number,
): number {
  const shareAt = (atMs: number): number =>
    burstShareAt(
      sumOf(stretches, (one) => Math.max(0, Math.min(atMs, one.toMs) - one.fromMs)),
      overMs,
    );
  return people * (shareAt(toMs) - shareAt(fromMs));
}
