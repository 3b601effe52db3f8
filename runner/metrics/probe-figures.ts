// Means and maxima of a probe's samples. A sample that lacks a figure has no part in it.
import { MAX_PROCESSES, type MeanAndMax, type ProbeSample, type ProbeSummary } from '../core/probes.ts';
import { getOrCreate } from '../core/maps.ts';

type Figures = Omit<ProbeSummary, 'cpuMsPerVisit' | 'coverage' | 'profiles'>;
type Figure<Sample = ProbeSample> = (sample: Sample) => number | undefined;

const round = (value: number, digits: number): number => Math.round(value * 10 ** digits) / 10 ** digits;

/** The mean is over time, since a late sample stands for longer. */
function levelOf<Sample extends { overMs: number }>(
  samples: Sample[],
  figure: Figure<Sample>,
  digits = 3,
): MeanAndMax | undefined {
  let sum = 0;
  let overMs = 0;
  let max = -Infinity;
  for (const sample of samples) {
    const value = figure(sample);
    if (value === undefined || Number.isNaN(value)) continue;
    sum += value * sample.overMs;
    overMs += sample.overMs;
    max = Math.max(max, value);
  }
  return overMs > 0 ? { mean: round(sum / overMs, digits), max: round(max, digits) } : undefined;
}

function cpuOf(samples: ProbeSample[]): MeanAndMax | undefined {
  return levelOf(samples, ({ cpuMs = NaN, overMs }) => (100 * cpuMs) / overMs, 1);
}

function defined<Fields extends object>(fields: Fields): Fields {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as Fields;
}

function processesOf(samples: ProbeSample[]): Figures['processes'] {
  const byPid = new Map<number, (ProbeSample & { name: string })[]>();
  for (const { overMs, processes = [] } of samples)
    for (const { pid, name, cpuMs, memory } of processes)
      getOrCreate(byPid, pid, () => []).push({ name, overMs, cpuMs, memory });
  if (byPid.size < 2) return undefined;
  return [...byPid]
    .map(([pid, samplesOfPid]) => ({
      pid,
      life: samplesOfPid,
      cpuMs: samplesOfPid.reduce((sum, { cpuMs = 0 }) => sum + cpuMs, 0),
    }))
    .sort((a, b) => b.cpuMs - a.cpuMs)
    .slice(0, MAX_PROCESSES)
    .map(({ pid, life: samplesOfPid }) => ({
      pid,
      name: samplesOfPid.at(-1)?.name ?? '',
      cpu: cpuOf(samplesOfPid) ?? { mean: 0, max: 0 },
      memory: { max: levelOf(samplesOfPid, ({ memory }) => memory)?.max ?? 0 },
    }));
}

export function figuresOf(samples: ProbeSample[]): Figures {
  const level = (figure: Figure): MeanAndMax | undefined => levelOf(samples, figure);
  const rate = (figure: Figure): MeanAndMax | undefined =>
    level((sample) => (1000 * (figure(sample) ?? NaN)) / sample.overMs);
  const latest = (figure: Figure): number | undefined => {
    const sample = samples.findLast((one) => figure(one) !== undefined);
    return sample && figure(sample);
  };

  const cores = latest(({ limit }) => limit?.cores);
  const host = defined({
    cores: latest(({ host }) => host?.cores),
    busy: level(({ host }) => host?.busy),
    steal: level(({ host }) => host?.steal),
    load: level(({ host }) => host?.load),
    receivedBytesPerSecond: rate(({ host }) => host?.receivedBytes),
    sentBytesPerSecond: rate(({ host }) => host?.sentBytes),
  });
  const files = level(({ files }) => files?.open);
  const delay = level(({ loopDelay }) => loopDelay?.meanMs);
  const gcShare = level(({ gc, overMs }) => gc && gc.totalMs / overMs);
  const heap = level(({ heap }) => heap?.used);
  const operationsPerSecond = rate(
    ({ mongo }) => mongo && Object.values(mongo.operations).reduce((a, b) => a + b),
  );
  const connections = level(({ mongo }) => mongo?.connections);
  const names = [...new Set(samples.flatMap(({ series = {} }) => Object.keys(series)))];
  const named = names.flatMap((name) => {
    const found = levelOf(samples, ({ series }) => series?.[name], 6);
    return found ? [[name, found] as const] : [];
  });

  return defined<Figures>({
    cpu: cpuOf(samples) ?? { mean: null, max: null },
    memory: { max: level(({ memory }) => memory)?.max ?? null },
    processes: processesOf(samples),
    limit: cores ? defined({ cores, throttled: level(({ limit }) => limit?.throttled) }) : undefined,
    host: Object.keys(host).length > 0 ? host : undefined,
    files: files && defined({ max: files.max, limit: latest(({ files }) => files?.limit) }),
    sockets: level(({ sockets }) => sockets),
    loopDelay: delay && {
      mean: delay.mean,
      max: level(({ loopDelay }) => loopDelay?.maxMs)?.max ?? delay.max,
    },
    gc:
      gcShare &&
      defined({
        count: samples.reduce((sum, { gc }) => sum + (gc?.count ?? 0), 0),
        share: gcShare.mean,
        maxMs: level(({ gc }) => gc?.maxMs)?.max,
      }),
    heap: heap && defined({ max: heap.max, limit: latest(({ heap }) => heap?.limit) }),
    mongo:
      operationsPerSecond &&
      connections &&
      defined({
        operationsPerSecond,
        connections,
        queued: level(({ mongo }) => mongo?.queued),
        oplogPerSecond: rate(({ mongo }) => mongo?.oplog),
      }),
    series: named.length > 0 ? Object.fromEntries(named) : undefined,
  });
}
