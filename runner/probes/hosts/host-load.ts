// How busy a whole machine is.
import { cpus, loadavg } from 'node:os';
import type { HostSample } from '../../core/probes.ts';
import type { Host, Texts } from './host.ts';
import { counterDelta, omitUnmeasured } from './figures.ts';

export const HOST_FILES = ['/proc/stat', '/proc/loadavg', '/proc/net/dev'];

/** Levels, and counters since the machine started. The three CPU times may be in any one unit. */
export interface HostCounters {
  cores?: number;
  load?: number;
  all?: number;
  idle?: number;
  steal?: number;
  received?: number;
  sent?: number;
}

/** Interfaces whose traffic stays in the machine, or passes another interface too. */
export const INNER_INTERFACE = /^(lo|veth.*|docker\d+|br-.*|cni\d+|virbr\d+)$/;

const sum = (values: number[]): number => values.reduce((a, b) => a + b, 0);

function withoutProc(): HostCounters {
  const times = cpus().map((core) => core.times);
  return {
    cores: times.length || undefined,
    load: process.platform === 'win32' ? undefined : loadavg()[0],
    all: sum(times.flatMap((core) => Object.values(core))),
    idle: sum(times.map(({ idle }) => idle)),
  };
}

export function hostCounters(host: Host, texts: Texts): HostCounters {
  const [stat, loads, devices] = HOST_FILES.map((path) => texts.get(path));
  if (!stat) return host.local ? withoutProc() : {};
  // user, nice, system, idle, iowait, irq, softirq, steal
  const ticks = /^cpu +(.+)$/m.exec(stat)?.[1]?.split(' ', 8).map(Number) ?? [];
  const interfaces = [...(devices ?? '').matchAll(/^ *(\S+): *(\d.*)$/gm)]
    .filter(([, name = '']) => !INNER_INTERFACE.test(name))
    .map(([, , columns = '']) => columns.split(/ +/).map(Number));
  const bytes = (column: number): number | undefined =>
    devices ? sum(interfaces.map((columns) => columns[column] ?? 0)) : undefined;
  return {
    cores: stat.match(/^cpu\d/gm)?.length,
    load: parseFloat(loads ?? ''),
    all: sum(ticks),
    idle: sum(ticks.slice(3, 5)),
    steal: ticks[7],
    received: bytes(0),
    sent: bytes(8),
  };
}

export function hostSample(
  before: HostCounters,
  after: HostCounters,
  local: boolean,
): HostSample | undefined {
  const grown = (key: keyof HostCounters): number => counterDelta(before[key], after[key]) ?? NaN;
  return omitUnmeasured<HostSample>({
    cores: after.cores,
    busy: Math.max(0, 1 - grown('idle') / grown('all')),
    steal: grown('steal') / grown('all'),
    load: after.load,
    receivedBytes: grown('received'),
    sentBytes: grown('sent'),
    local: local || undefined,
  });
}
