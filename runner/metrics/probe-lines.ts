// The lines that a probe's sample adds to.
import type { SampleEvent } from '../core/probes.ts';
import type { Sampled } from '../core/view.ts';

/** Of a probe's processes, the busiest get a line. Programs that come and go must not add lines without end. */
const PROCESSES_PER_SAMPLE = 6;
const MAX_PROCESS_LINES = 40;

export type LineValue = [measure: Sampled, line: string, value: number];

/** `known` holds the lines of processes so far, and is added to. */
export function lineValuesOf(sample: SampleEvent, known: Set<string>): LineValue[] {
  const { name, overMs, host, mongo, processes = [] } = sample;
  const times = (value: number | undefined, factor: number): number | undefined =>
    value === undefined ? undefined : value * factor;
  const perSecond = (count: number | undefined): number | undefined => times(count, 1000 / overMs);
  const percent = (cpuMs: number): number => Math.round((1000 * cpuMs) / overMs) / 10;
  const busiest = (processes.length > 1 ? processes : [])
    .toSorted((a, b) => b.cpuMs - a.cpuMs)
    .slice(0, PROCESSES_PER_SAMPLE)
    .map((one): LineValue => ['process', `${name}: ${one.name} ${one.pid}`, percent(one.cpuMs)])
    .filter(
      ([, line, cpu]) => known.has(line) || (cpu > 0 && known.size < MAX_PROCESS_LINES && known.add(line)),
    );
  const all: [Sampled, string, number | undefined][] = [
    ['cpu', name, sample.cpuMs === undefined ? undefined : percent(sample.cpuMs)],
    ...busiest,
    ['memory', name, sample.memory],
    ['heap', `${name}: heap`, sample.heap?.used],
    ['pause', `${name}: longest event loop delay`, sample.loopDelay?.maxMs],
    ['pause', `${name}: garbage collection`, perSecond(sample.gc?.totalMs)],
    ['host', `${name}: host busy`, times(host?.busy, 100)],
    ['host', `${name}: stolen`, times(host?.steal, 100)],
    ['host', `${name}: throttled`, times(sample.limit?.throttled, 100)],
    ['network', `${name}: received`, perSecond(host?.receivedBytes)],
    ['network', `${name}: sent`, perSecond(host?.sentBytes)],
    [
      'database',
      `${name}: operations`,
      perSecond(mongo && Object.values(mongo.operations).reduce((a, b) => a + b, 0)),
    ],
    ['database', `${name}: oplog entries`, perSecond(mongo?.oplog)],
    ['database', `${name}: documents scanned`, perSecond(mongo?.scanned)],
    ['handles', `${name}: files`, sample.files?.open],
    ['handles', `${name}: sockets`, sample.sockets],
    ['handles', `${name}: connections`, mongo?.connections],
    ['handles', `${name}: queued operations`, mongo?.queued],
    ...Object.entries(sample.series ?? {}).map(([series, value]): LineValue => [
      'series',
      `${name}: ${series}`,
      value,
    ]),
  ];
  return all.filter((reading): reading is LineValue => Number.isFinite(reading[2]));
}
