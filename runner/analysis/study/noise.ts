// Whether a level's hosts were disturbed, by a hypervisor or by processes that are neither the app nor the generator.
import type { MachineSample } from '../../core/events.ts';
import { formatPercent, plural } from '../../core/format.ts';
import { LOOPBACK } from '../../core/hosts.ts';
import { getOrCreate } from '../../core/maps.ts';
import { sum, sumOf } from '../../core/numbers.ts';
import type { SampleEvent } from '../../core/probes.ts';
import type { CapacityLevel } from '../../core/study.ts';
import type { Fold } from '../../metrics/fold.ts';

export const LOCAL_HOST = 'this machine';

/**
 * Others disturb a second if they take this share of the cores, and the host is at least half busy. On two cores, a
 * quarter of them tripled the p95 of a Meteor app that used a third of one.
 */
const OTHERS = 0.2;
const CONTENDED = 0.5;
const MEAN_STEAL = 0.05;
/** With more than this share of its seconds disturbed, a level's p95 may be one of them. */
const DISTURBED_SHARE = 0.05;

/** From this slowdown of the cores on, it is told. On Meteor, a tenth more took over a tenth off the edge. */
const SLOW_CORES = 1.1;

/** Shares of the host's cores. `others` is what neither the generator nor a probed process used. */
interface HostSecond {
  busy: number;
  steal: number;
  others: number;
}

export interface HostUse {
  name: string;
  /** Without a probe on the host, the app itself may be among the others. */
  isProbed: boolean;
  seconds: HostSecond[];
}

export interface Disturbance {
  reason: string;
  /** False for a burst that was seen only under load, which may be the work of a part of the app that has no probe. */
  isCertain: boolean;
}

/** In cores. Two probes may watch one process. */
function probedCores(samples: SampleEvent[]): number {
  const byProcess = new Map<string | number, number>();
  for (const { name, processes, cpuMs = 0, overMs } of samples) {
    const key = processes?.[0]?.pid || name;
    byProcess.set(key, Math.max(byProcess.get(key) ?? 0, cpuMs / overMs));
  }
  return sum([...byProcess.values()]);
}

/** By host and second, after the warm-up. A probe that does not tell its host is taken to be on this one. */
function samplesByHost({ probes, run, firstSecond }: Fold): Map<string, Map<number, SampleEvent[]>> {
  const byHost = new Map<string, Map<number, SampleEvent[]>>();
  for (const [name, spec] of Object.entries(run.plan.probes))
    for (const sample of probes.samples(name, firstSecond)) {
      if (sample.cpuMs === undefined) continue;
      const remoteHost = spec.kind === 'ssh' ? spec.host : `the host of ${name}`;
      const host = sample.host && !sample.host.local ? remoteHost : LOCAL_HOST;
      const bySecond = getOrCreate(byHost, host, () => new Map<number, SampleEvent[]>());
      getOrCreate(bySecond, sample.second, () => []).push(sample);
    }
  return byHost;
}

function generatorHost(fold: Fold, probed: Map<number, SampleEvent[]> | undefined): HostUse {
  const { machines } = fold.run.plan;
  const seconds = fold.timeline.moments.flatMap(({ machine }, second): HostSecond[] => {
    if (!machine || second < fold.firstSecond) return [];
    const { busy, steal = 0, cpuMs, overMs, cores } = machine;
    const samples = probed ? probed.get(second) : [];
    // The sample of several machines mixes their figures, and in a probe's gap the app's own part is not known.
    if (machines || !samples) return [{ busy, steal, others: 0 }];
    return [{ busy, steal, others: busy - steal - (cpuMs / overMs + probedCores(samples)) / cores }];
  });
  return { name: machines ? 'a machine of the generator' : LOCAL_HOST, isProbed: !!probed, seconds };
}

export function hostsOf(fold: Fold): HostUse[] {
  const byHost = samplesByHost(fold);
  const remote = [...byHost].flatMap(([name, bySecond]) => {
    if (name === LOCAL_HOST) return [];
    const seconds = [...bySecond.values()].map((samples): HostSecond => {
      const { busy = 0, steal = 0, cores } = samples[0]?.host ?? {};
      return { busy, steal, others: cores ? busy - steal - probedCores(samples) / cores : 0 };
    });
    return { name, isProbed: true, seconds };
  });
  return [generatorHost(fold, byHost.get(LOCAL_HOST)), ...remote];
}

/** What others took in the quieter seconds. */
function steadyOthers({ seconds }: HostUse): number {
  const shares = seconds.map(({ others }) => others).sort((a, b) => a - b);
  return Math.max(0, shares[Math.floor(shares.length / 4)] ?? 0);
}

/** The hosts on which others were at work all through a calm run. */
export function busyWhenCalm(hosts: HostUse[]): string[] {
  return hosts.flatMap((host) => (host.isProbed && steadyOthers(host) >= OTHERS ? host.name : []));
}

/** Takes a reading of this machine while no load is sent. */
export function isBusyAtRest({ busy, steal = 0 }: Pick<MachineSample, 'busy' | 'steal'>): boolean {
  return busy - steal >= OTHERS;
}

function disturbanceOn(host: HostUse, isBusyWithoutLoad: boolean): Disturbance | undefined {
  const { name, seconds, isProbed } = host;
  const areMany = (some: HostSecond[]): boolean => some.length > DISTURBED_SHARE * seconds.length;
  const told = (some: HostSecond[], key: 'steal' | 'others'): string =>
    `${formatPercent((100 * sumOf(some, (second) => second[key])) / some.length)} of the CPU of ${name} for ${plural(some.length, 'second')}`;

  const stealBursts = seconds.filter(({ steal }) => steal >= OTHERS);
  const isSteadySteal = sumOf(seconds, ({ steal }) => steal) > MEAN_STEAL * seconds.length;
  if (isSteadySteal || areMany(stealBursts))
    return {
      reason: `The hypervisor took ${told(isSteadySteal ? seconds : stealBursts, 'steal')}.`,
      isCertain: true,
    };

  if (!isBusyWithoutLoad && !isProbed) return undefined;
  // What is steady under load and gone without it is the app's own, such as a database that has no probe.
  const own = isBusyWithoutLoad ? 0 : steadyOthers(host);
  const taken = seconds.filter(({ busy, others }) => busy >= CONTENDED && others - own >= OTHERS);
  if (!areMany(taken)) return undefined;
  return { reason: `Other processes took ${told(taken, 'others')}.`, isCertain: isBusyWithoutLoad };
}

/** `busyWithoutLoad` names the hosts on which others were also at work while there was little or no load. */
export function disturbanceOf(hosts: HostUse[], busyWithoutLoad: string[]): Disturbance | undefined {
  const all = hosts.flatMap((host) => disturbanceOn(host, busyWithoutLoad.includes(host.name)) ?? []);
  return all.find(({ isCertain }) => isCertain) ?? all[0];
}

/** Whether the app runs on the generator's own machine, as far as its probes or its URL tell. */
export function isAppLocal(fold: Fold): boolean {
  const { machines, url } = fold.run.plan;
  const isLoopback = LOOPBACK.test(URL.parse(url)?.hostname ?? '');
  return !machines && (isLoopback || samplesByHost(fold).has(LOCAL_HOST));
}

/** A sentence, if the cores were well below their best speed in some of these levels. */
export function slowCoresNote(levels: CapacityLevel[]): string | undefined {
  const slowdowns = levels.flatMap(({ hostSlowdown }) => hostSlowdown ?? []);
  if (!slowdowns.some((slowdown) => slowdown >= SLOW_CORES)) return undefined;
  const ends = [Math.min(...slowdowns), Math.max(...slowdowns)].map((end) => formatPercent(100 * (end - 1)));
  return (
    `The same work took ${[...new Set(ends)].join(' to ')} longer on this machine than at its best, as when its cores are shared or hot. ` +
    "That is not the app's doing. It may lower the edge, and move it from search to search."
  );
}
