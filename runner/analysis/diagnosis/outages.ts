// An app that stops answering for a while, or whose process ends.
import type { Finding } from '../../core/diagnosis.ts';
import { formatBytes, formatCount, formatMs, formatPercent, plural } from '../../core/format.ts';
import type { ProcessSample, SampleEvent } from '../../core/probes.ts';
import { undisruptedParts } from './disruptions.ts';
import { FULL } from './fullness.ts';
import { usagesIn } from './limit.ts';
import { lengthOf, maxBy, meanOver, sumOver, type Period } from './periods.ts';
import { poolTimes, type RunHistory } from './run-history.ts';
import { samplesWith, type Server } from './servers.ts';
import { MIN_SAMPLES } from './slowdown.ts';
import { levels, listed, seconds, sentences } from './words.ts';

const MIN_FREEZE_SECONDS = 3;
/** How far before and after an outage its signs are looked for. */
const NEARBY_SECONDS = 5;
const LOCAL_PROBES = ['pid', 'port', 'server', 'cgroup', 'container'];
/** A server that replaces its workers as a matter of course may lose thousands. */
const MAX_LOSSES = 100;

export interface Outage {
  finding: Finding;
  period: Period;
}

/** The stretches in which next to nothing was answered: a page may still get something from its cache, or from others. */
function silences(history: RunHistory): Period[] {
  const answers = history.activity('answers');
  const most = Math.floor(0.02 * meanOver(answers, history.whole));
  const found: Period[] = [];
  for (const part of undisruptedParts(history, history.whole))
    for (let from = part.from, to = from; to <= part.to; to++) {
      if (to < part.to && (answers[to] ?? 0) <= most) continue;
      // Among a few users, some seconds with no answer are chance.
      const expected =
        (to - from) * meanOver(answers, { from: Math.max(0, from - 2 * NEARBY_SECONDS), to: from });
      if (to - from >= MIN_FREEZE_SECONDS && expected >= MIN_SAMPLES) found.push({ from, to });
      from = to + 1;
    }
  return found;
}

/** The longest wait through a silence, for something that was quick just before. Undefined unless two users waited so. */
function waitThrough(history: RunHistory, period: Period): number | undefined {
  const { from, to } = period;
  const { sliceSeconds } = history.observations;
  const ms = 1000 * lengthOf(period);
  if (sumOver(history.saturated, { from, to: to + 2 }) > 0) return undefined;
  const start = sliceSeconds * Math.floor(from / sliceSeconds);
  // A step may wait for other users, so steps count only where the journey's calls cannot be seen.
  const calls = history.operations.filter(({ role }) => role === 'call' || role === 'request');
  const waits = (calls.length > 0 ? calls : history.operationsOf('step')).flatMap((operation) => {
    const before = history.times(operation, {
      from: Math.max(0, start - Math.max(NEARBY_SECONDS, sliceSeconds)),
      to: start,
    });
    const usual = before.count > 0 ? before : history.times(operation, history.whole);
    const times = history.times(operation, { from: start, to: to + 2 });
    return usual.percentileOrZero(50) < ms / 5 ? times : [];
  });
  const all = poolTimes(waits);
  return all.countBetween(Math.min(ms / 2, 10_000), Infinity) >= 2 ? all.percentileOrZero(100) : undefined;
}

function freezeOf(history: RunHistory, servers: Server[], crashes: Outage[]): Outage | undefined {
  const isOfCrash = ({ from, to }: Period): boolean =>
    crashes.some(({ period }) => period.from <= to + 1 && period.to >= from - 1);
  const freezes = silences(history).filter((period) => !isOfCrash(period) && waitThrough(history, period));
  const period = maxBy(freezes, lengthOf);
  if (!period) return undefined;
  const usages = usagesIn(history, servers, period);
  const stallOf = (server: Server): number =>
    Math.max(
      0,
      ...samplesWith(history, server, { ...period, to: period.to + 2 }, 'loopDelay').map(
        ({ loopDelay }) => loopDelay?.maxMs ?? 0,
      ),
    );
  const stalled = servers.find((server) => stallOf(server) >= 500 * lengthOf(period));
  const busy = usages.find(({ full }) => (full ?? 0) >= FULL);
  // It began and ended within the seconds on either side.
  const waitedMs = waitThrough(history, period) ?? 0;
  const length = Math.min(lengthOf(period) + 2, Math.max(lengthOf(period), Math.round(waitedMs / 1000)));
  const isOver = period.to < history.whole.to - 1;
  const others = freezes.filter((one) => one !== period).map(({ from }) => seconds(from));
  return {
    period,
    finding: {
      kind: 'freeze',
      probe: (stalled ?? busy?.server)?.name ?? null,
      text: `The app froze: it answered nothing for about ${seconds(length)}, from ${seconds(period.from)} ${isOver ? 'on' : 'to the end of the run'}.`,
      evidence: sentences(
        `Users waited up to ${formatMs(waitedMs)} for what was quick before.`,
        usages.length > 0 && `Meanwhile ${levels(usages)}.`,
        stalled && `${stalled.name}'s event loop stood still for ${formatMs(stallOf(stalled))}.`,
        others.length > 0 && `It also froze at ${listed(others)}.`,
      ),
      next: busy
        ? `${busy.server.name} was computing all that time. Look for a job or a timer that starts then, and split its work or move it to another process.`
        : "Look in the server's log at that time for a synchronous call, a lock, a database that was away, or a machine that was paused or swapping.",
    },
  };
}

interface LostProcess {
  process: ProcessSample;
  /** The index of the first sample without it. */
  at: number;
}

/** Each time that the process which had done most of the server's work was gone. */
function lostProcesses(history: RunHistory, samples: SampleEvent[]): LostProcess[] {
  const work = new Map<number, number>();
  const lost: LostProcess[] = [];
  let main: ProcessSample | undefined;
  for (const [at, { processes = [] }] of samples.entries()) {
    if (main && !processes.some(({ pid }) => pid === main?.pid)) lost.push({ process: main, at });
    for (const { pid, cpuMs } of processes) work.set(pid, (work.get(pid) ?? 0) + cpuMs);
    main = maxBy(processes, ({ pid }) => work.get(pid) ?? 0);
  }
  // A probe that asks over a connection also falls silent if its server is only stuck, or the connection breaks.
  const kind = history.fold.run.plan.probes[samples[0]?.name ?? '']?.kind ?? '';
  return main && LOCAL_PROBES.includes(kind) ? [...lost, { process: main, at: samples.length }] : lost;
}

function crashOf(
  history: RunHistory,
  server: Server,
  samples: SampleEvent[],
  lost: LostProcess,
): Outage | undefined {
  const last = samples[lost.at - 1];
  if (!last || last.second >= history.whole.to - 2) return undefined;
  const { pid, name, memory } = lost.process;
  const known = new Set(last.processes?.map((one) => one.pid));
  const isNew = (one: ProcessSample): boolean => one.name === name && !known.has(one.pid);
  const back = samples.slice(lost.at).find(({ processes }) => processes?.some(isNew));
  const period = { from: last.second + 1, to: back?.second ?? history.whole.to };
  const around = { from: period.from - 1, to: period.from + NEARBY_SECONDS };
  const faults = sumOver(history.activity('faults'), around);
  const usual = meanOver(history.activity('faults'), { from: 0, to: around.from }) * lengthOf(around);
  // A probe can be lost by itself, a worker can be replaced unnoticed, and a disruption may restart the app on purpose.
  const isPlanned = !undisruptedParts(history, history.whole).some(
    ({ from, to }) => from <= period.from && period.from < to - 1,
  );
  if (faults <= 2 * usual || (isPlanned && history.fold.disruptions.all.length > 0)) return undefined;
  const heap = samplesWith(
    history,
    server,
    { from: period.from - NEARBY_SECONDS, to: period.from },
    'heap',
  ).at(-1)?.heap;
  return {
    period,
    finding: {
      kind: 'crash',
      probe: server.name,
      text: back
        ? `${server.name} crashed or was restarted at ${seconds(period.from)}, with ${plural(history.users[last.second] ?? 0, 'user')}. A new process was running at ${seconds(Math.max(period.from, back.second))}.`
        : `${server.name} crashed or was stopped at ${seconds(period.from)}, with ${plural(history.users[last.second] ?? 0, 'user')}, and did not come back.`,
      evidence: sentences(
        `Its process ${pid} (${name}) was last seen with ${formatBytes(memory)} of memory.`,
        heap?.limit !== undefined &&
          `Its heap was at ${formatPercent((100 * heap.used) / heap.limit)} of its limit.`,
        `In the next ${seconds(NEARBY_SECONDS)}, ${formatCount(faults)} calls, connections or visits failed.`,
      ),
      next: "Read the server's log at that time for an uncaught error, and the kernel's (dmesg) for a lack of memory.",
    },
  };
}

/** Crashes come first. */
export function outagesOf(history: RunHistory, servers: Server[]): Outage[] {
  const crashes = servers.flatMap((server) => {
    const samples = samplesWith(history, server, { from: 0, to: history.whole.to }, 'processes');
    const [first, ...later] = lostProcesses(history, samples)
      .slice(0, MAX_LOSSES)
      .flatMap((lost) => crashOf(history, server, samples, lost) ?? []);
    if (later.length > 0)
      first?.finding.evidence.push(
        `It happened again at ${listed(later.map(({ period }) => seconds(period.from)))}.`,
      );
    return first ? [first, ...later] : [];
  });
  const freeze = freezeOf(history, servers, crashes);
  const firsts = crashes.filter(({ finding }, at) => finding.probe !== crashes[at - 1]?.finding.probe);
  return [...firsts, ...(freeze ? [freeze] : [])];
}
