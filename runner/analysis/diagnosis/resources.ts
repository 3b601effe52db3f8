// What a server can run short of besides CPU: time between garbage collections, and open files.
import type { Finding } from '../../core/diagnosis.ts';
import type { SampleEvent } from '../../core/probes.ts';
import { formatBytes, formatCount, formatMs, formatPercent, plural } from '../../core/format.ts';
import { COLD_SECONDS, poolTimes, type RunHistory } from './run-history.ts';
import { samplesWith, type Server } from './servers.ts';
import { maxBy } from './periods.ts';
import { sumOf, upperMedian } from '../../core/numbers.ts';
import type { Histogram } from '../../metrics/histogram.ts';
import { during, seconds, sentences } from './words.ts';

const LONG_PAUSE_MS = 50;
const MIN_PAUSES = 3;
/** Long pauses must take this share of the time from the first to the last. */
const PAUSED_SHARE = 0.025;
/** Any Node app that is behind spends up to a quarter of its time in short collections. This share is more than that. */
const CHURNING = 0.4;
/** Shares of the limit on open files. */
const FILES = { low: 0.8, gone: 0.97 };

/** A finding, and whether it is what holds the app back. */
export interface ResourceShortage {
  finding: Finding;
  isLimit: boolean;
}

/** Prometheus tells no longest pause, and their mean is at most that. */
function pauseOf({ gc }: SampleEvent): number {
  return gc ? (gc.maxMs ?? gc.totalMs / Math.max(1, gc.count)) : 0;
}

export function gcShortage(history: RunHistory, server: Server): ResourceShortage | undefined {
  const { sliceSeconds } = history.observations;
  const warm = { from: Math.max(history.whole.from, COLD_SECONDS), to: history.whole.to };
  const all = samplesWith(history, server, warm, 'gc');
  // Several collections in one second may add up to a long wait too.
  const paused = all.filter(
    (sample) => pauseOf(sample) >= LONG_PAUSE_MS || (sample.gc?.totalMs ?? 0) >= CHURNING * sample.overMs,
  );
  if (paused.length < MIN_PAUSES) return undefined;
  const period = { from: paused[0]?.second ?? 0, to: (paused.at(-1)?.second ?? 0) + 1 };
  const samples = all.filter(({ second }) => second >= period.from && second < period.to);
  const gcMs = (some: SampleEvent[]): number => sumOf(some, ({ gc }) => gc?.totalMs ?? 0);
  const overMs = sumOf(samples, (sample) => sample.overMs);
  if (gcMs(paused) < PAUSED_SHARE * overMs) return undefined;

  const pauseMs = upperMedian(paused.map(pauseOf));
  const ofCpu =
    gcMs(samples) /
    Math.max(
      gcMs(samples),
      sumOf(samples, ({ cpuMs = 0 }) => cpuMs),
    );
  const operation = maxBy(history.operations, (one) => history.times(one, period).count);
  const slices = new Set(paused.map(({ second }) => Math.floor(second / sliceSeconds)));
  const [first, last] = history.slices(period);
  const [hit, spared] = [true, false].map((isPaused) =>
    poolTimes(
      operation?.times.slice(first, last).filter((_, at) => slices.has(first + at) === isPaused) ?? [],
    ),
  ) as [Histogram, Histogram];
  const heap = maxBy(samples, (sample) => sample.heap?.used ?? 0)?.heap;
  const { name } = server;
  return {
    isLimit: ofCpu >= 0.2 && hit.percentileOrZero(99) >= pauseMs / 2,
    finding: {
      kind: 'gc',
      probe: name,
      text: `${name} spent ${formatPercent((100 * gcMs(samples)) / overMs)} of its time in garbage collection${pauseMs >= LONG_PAUSE_MS ? `, with pauses of about ${formatMs(pauseMs)}` : ''}.`,
      evidence: sentences(
        `${plural(paused.length, 'second')} had long pauses ${during(history, period)}. Collections took as long as ${formatPercent(100 * ofCpu)} of its CPU time.`,
        operation &&
          hit.count > 0 &&
          `In those seconds the p99 of ${history.label(operation)} was ${formatMs(hit.percentileOrZero(99))}${spared.count > 0 ? `, and in the others ${formatMs(spared.percentileOrZero(99))}` : ''}. That is a correlation.`,
        heap &&
          `Its heap reached ${formatBytes(heap.used)}${heap.limit ? ` of ${formatBytes(heap.limit)}` : ''}.`,
      ),
      next: 'Take a heap snapshot under load to see what is kept and what churns. If the heap is near its limit, raise --max-old-space-size and run again.',
    },
  };
}

export function filesShortage(history: RunHistory, server: Server): ResourceShortage | undefined {
  const used = ({ files }: SampleEvent): number => (files?.limit ? files.open / files.limit : 0);
  const samples = samplesWith(history, server, { from: 0, to: history.whole.to }, 'files');
  const first = samples[0];
  const most = maxBy(samples, used);
  if (!first?.files || !most?.files?.limit || used(most) < FILES.low) return undefined;
  const { open, limit } = most.files;
  const near = samples.find((sample) => used(sample) >= FILES.low) ?? most;
  const { moments } = history.fold.timeline;
  const [before = 0, after = 0] = [moments.slice(0, near.second), moments.slice(near.second)].map((some) =>
    sumOf(some, ({ visits }) => visits.failed),
  );
  // Connections close as their visits fail, so a sample may never catch the limit itself.
  const isLimit = used(most) >= FILES.gone || after > 2 * before + 2;
  const { name } = server;
  return {
    isLimit,
    finding: {
      kind: 'files',
      probe: name,
      text: `${name} ${isLimit ? 'ran out of' : 'is running out of'} open files: ${formatCount(open)} of ${formatCount(limit)}, with ${plural(history.users[most.second] ?? 0, 'user')}.`,
      evidence: sentences(
        `It had ${formatCount(first.files.open)} open at ${seconds(first.second + 1)}, and passed ${formatPercent(100 * FILES.low)} of its limit at ${seconds(near.second + 1)}.`,
        most.sockets !== undefined && `At the peak, ${name} had ${plural(most.sockets, 'socket')} open.`,
        after > 0 &&
          `${plural(after, 'visit')} failed from then on, and ${formatCount(before)} before. That is a correlation.`,
      ),
      next:
        (most.sockets ?? open) < open / 2
          ? 'Most are not sockets, so look for files that are never closed: ls -l /proc/PID/fd lists them.'
          : 'Raise the limit (ulimit -n, or LimitNOFILE under systemd) and run again. Each connection takes a file.',
    },
  };
}
