// Several probes may look at one process, from outside and from inside. The diagnosis names it once.
import type { ProbeSample, ProfileView } from '../../core/probes.ts';
import { forwarderIn, isDatabase } from '../../core/programs.ts';
import type { RunHistory } from './run-history.ts';
import { cpuUse, type CpuUse } from './fullness.ts';
import { maxBy, lengthOf, meanOf, type Period } from './periods.ts';

/** If a probe sampled less than this share of a period, it says nothing about it. */
const MIN_COVERAGE = 0.5;

export interface Server {
  /** The name of its first probe, which gives its CPU and memory. */
  name: string;
  probes: string[];
}

/** A server's use of CPU in some period. */
export interface ServerUsage extends CpuUse {
  server: Server;
  period: Period;
  samples: ProbeSample[];
}

function isNear(a: number | undefined, b: number | undefined, share: number, slack = 0): boolean {
  return a !== undefined && b !== undefined && Math.abs(a - b) <= share * Math.max(a, b) + slack;
}

/** Whether the process that `inner` sampled is among those of `outer`, in the same second. */
function isSameProcess(inner: ProbeSample, outer: ProbeSample): boolean {
  const pid = inner.processes?.[0]?.pid;
  const processes = outer.processes?.filter((one) => one.pid > 0) ?? [];
  if (pid && processes.length > 0)
    return processes.some((one) => one.pid === pid && isNear(one.memory, inner.memory, 0.25));
  // Prometheus tells no pid, and a container has pids of its own.
  const percent = (cpuMs: number | undefined, { overMs }: ProbeSample): number | undefined =>
    cpuMs === undefined ? undefined : (100 * cpuMs) / overMs;
  return [outer, ...processes].some(
    ({ memory, cpuMs }) =>
      isNear(memory, inner.memory, 0.04) &&
      isNear(percent(cpuMs, outer), percent(inner.cpuMs, inner), 0.25, 3),
  );
}

export function serversOf(history: RunHistory): Server[] {
  const specs = history.fold.run.plan.probes;
  const depth = (name: string): number => ['inspect', 'prometheus'].indexOf(specs[name]?.kind ?? '');
  const early = (name: string): ReturnType<RunHistory['samples']> =>
    history.samples(name, { from: 0, to: 120 });
  const sharedShare = (inner: string, outer: string): number => {
    const bySecond = new Map(early(outer).map((sample) => [sample.second, sample]));
    return (
      meanOf(early(inner), (sample) => {
        const other = bySecond.get(sample.second);
        return other && Number(isSameProcess(sample, other));
      }) ?? 0
    );
  };
  const servers: Server[] = [];
  for (const name of [...history.probes].sort((a, b) => depth(a) - depth(b))) {
    const same = depth(name) < 0 ? undefined : maxBy(servers, (server) => sharedShare(name, server.name));
    if (same && sharedShare(name, same.name) >= 0.5) same.probes.push(name);
    else servers.push({ name, probes: [name] });
  }
  return servers;
}

/** Undefined if none of its probes has CPU figures for enough of the period. */
export function usageOf(history: RunHistory, server: Server, period: Period): ServerUsage | undefined {
  for (const probe of server.probes) {
    const samples = history.samples(probe, period);
    const use = cpuUse(samples);
    if (use && use.sampledMs >= MIN_COVERAGE * 1000 * lengthOf(period))
      return { ...use, server, period, samples };
  }
  return undefined;
}

/** The samples of the first of its probes that measures something. */
export function samplesWith(
  history: RunHistory,
  server: Server,
  period: Period,
  field: keyof ProbeSample,
): ReturnType<RunHistory['samples']> {
  for (const probe of server.probes) {
    const samples = history.samples(probe, period).filter((sample) => sample[field] !== undefined);
    if (samples.length > 0) return samples;
  }
  return [];
}

/** The share of its host's cores that anything at all kept busy. */
export function hostBusy({ samples }: ServerUsage): number | undefined {
  return meanOf(samples, ({ host }) => host?.busy);
}

/** Its profiles, if it was about as loaded when the peak's was taken. */
export function peakProfile(history: RunHistory, { server, full }: ServerUsage): ProfileView | undefined {
  return history.fold.probes
    .profileViews()
    .find(
      ({ probe, peak }) =>
        server.probes.includes(probe) && peak && (100 * peak.busyMs) / peak.durationMs >= 0.6 * (full ?? 0),
    );
}

/** The programs of its processes, as last seen. */
export function programsOf(history: RunHistory, server: Server): string[] {
  const { processes = [] } = samplesWith(history, server, history.whole, 'processes').at(-1) ?? {};
  return processes.map(({ name }) => name);
}

export function isDatabaseServer(history: RunHistory, server: Server): boolean {
  const programs = programsOf(history, server);
  const isMongo = server.probes.some((probe) => history.fold.run.plan.probes[probe]?.kind === 'mongodb');
  return isMongo || (programs.length > 0 && programs.every(isDatabase));
}

/** The program, if the server is nothing but one that passes connections on. */
export function forwarderOf(history: RunHistory, server: Server): string | undefined {
  const forwarders = programsOf(history, server).map(forwarderIn);
  return forwarders.every(Boolean) ? forwarders[0] : undefined;
}
