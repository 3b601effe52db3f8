// Measures the Core Web Vitals. The web-vitals package cannot serve: it reports when a page is hidden or idle, and a
// visit's page is simply closed. A test compares these figures with that package's.
import type { Vitals } from '../../agent/protocol.ts';

type Entry = PerformanceEntry & { value?: number; hadRecentInput?: boolean; interactionId?: number };

/** The longest event of each interaction. */
const interactions = new Map<number, { startTime: number; duration: number }>();
const shifts = { worst: 0, sum: 0, firstAt: -Infinity, lastAt: -Infinity };

function addEntries(entries: Entry[]): void {
  for (const { entryType, startTime, duration, interactionId, hadRecentInput, value = 0 } of entries) {
    if (interactionId && duration >= (interactions.get(interactionId)?.duration ?? 0))
      interactions.set(interactionId, { startTime, duration });
    if (entryType !== 'layout-shift' || hadRecentInput) continue;
    // Shifts form a window while they are under 1 s apart, for at most 5 s. CLS is the worst window.
    if (startTime - shifts.lastAt >= 1000 || startTime - shifts.firstAt >= 5000) {
      shifts.sum = 0;
      shifts.firstAt = startTime;
    }
    shifts.lastAt = startTime;
    shifts.sum += value;
    shifts.worst = Math.max(shifts.worst, shifts.sum);
  }
}

const live = new PerformanceObserver((list) => addEntries(list.getEntries()));
if (window === window.top) {
  live.observe({ type: 'event', durationThreshold: 40 } as PerformanceObserverInit);
  live.observe({ type: 'layout-shift' });
}

function buffered(type: string): Entry[] {
  const observer = new PerformanceObserver(() => undefined);
  observer.observe({ type, buffered: true });
  const entries = observer.takeRecords();
  observer.disconnect();
  return entries;
}

/** `inpAt` is when the interaction began that gave `inp`. */
export function readVitals(): { vitals: Vitals; inpAt: number } {
  addEntries([...live.takeRecords(), ...buffered('first-input')]);
  const longestFirst = [...interactions.values()].sort((a, b) => b.duration - a.duration);
  const count = (performance as { interactionCount?: number }).interactionCount ?? longestFirst.length;
  const fcp = performance.getEntriesByName('first-contentful-paint')[0]?.startTime;
  // INP forgives the worst interaction in every fifty.
  const worst = longestFirst[Math.min(longestFirst.length - 1, Math.floor(count / 50))];
  const vitals = {
    ttfb: (performance.getEntriesByType('navigation')[0] as PerformanceNavigationTiming | undefined)
      ?.responseStart,
    fcp,
    lcp: buffered('largest-contentful-paint').at(-1)?.startTime,
    cls: fcp === undefined ? undefined : shifts.worst,
    inp: worst?.duration,
  };
  return { vitals, inpAt: performance.timeOrigin + (worst?.startTime ?? 0) };
}
