import { UsageError } from '../model/errors.ts';
import type { RunEvent } from '../model/events.ts';
import type { ProbeSpec } from '../model/probes.ts';
import { listenersOn } from './listeners.ts';
import { Machine } from './machine.ts';
import { privateMemory, ProcessReader } from './processes.ts';
import { ProcessTree } from './tree.ts';

interface Probe {
  name: string;
  spec: ProbeSpec;
  roots: number[];
  tree: ProcessTree;
}

function rootsOf(spec: ProbeSpec): number[] {
  return spec.kind === 'pid' ? [spec.pid] : spec.kind === 'port' ? listenersOn(spec.port) : [];
}

/** Samples the probes and the generator itself, from one reading of the process table. */
export class Sampler {
  artifacts: string | undefined;
  private readonly workerPids: number[];
  private readonly probes: Probe[];
  private readonly workers = new ProcessTree();
  private readonly reader = new ProcessReader();
  private readonly machine = new Machine();
  private ownUsage = process.cpuUsage();
  private sampledAt = performance.now();

  constructor(
    specs: Record<string, ProbeSpec>,
    { workerPids }: { workerPids: number[]; serverPid: number | undefined },
  ) {
    this.workerPids = workerPids;
    this.probes = Object.entries(specs).map(([name, spec]) => ({
      name,
      spec,
      roots: rootsOf(spec),
      tree: new ProcessTree(),
    }));
  }

  get sinceLastMs(): number {
    return performance.now() - this.sampledAt;
  }

  /** Takes the readings that the first sample counts from, and refuses a probe that has nothing to read. */
  async start(): Promise<void> {
    await this.sample(0);
    const { name, spec } = this.probes.find(({ tree }) => tree.members.size === 0) ?? {};
    if (!spec) return;
    throw spec.kind === 'pid'
      ? new UsageError(
          `probe "${name}": there is no process ${spec.pid}`,
          'correct the pid, or use port:3000',
        )
      : new UsageError(
          `probe "${name}": no process of yours listens on port ${'port' in spec ? spec.port : ''}`,
          "start the server first; for another user's process, use pid:",
        );
  }

  async rebase(): Promise<void> {
    await this.sample(0);
  }

  async finish(): Promise<RunEvent[]> {
    return Promise.resolve([]);
  }

  async close(): Promise<void> {}

  async sample(second: number, _crowd?: { users: number; plannedUsers: number | null }): Promise<RunEvent[]> {
    const table = await this.reader.read([...this.workerPids, ...this.probes.flatMap(({ roots }) => roots)]);
    const overMs = Math.max(1, Math.round(this.sinceLastMs));
    this.sampledAt = performance.now();
    const events: RunEvent[] = [];

    for (const probe of this.probes) {
      const { name, spec, tree } = probe;
      // A server that was restarted is found again by its port.
      if (spec.kind === 'port' && !probe.roots.some((pid) => table.get(pid)?.memory))
        probe.roots = rootsOf(spec);
      const wasAlive = tree.members.size > 0;
      // An app may run in the very process that called `run()`; the workers under it are not the app.
      const cpuMs = tree.update(table, probe.roots, this.workerPids);
      const memory = [...tree.members.values()].reduce((sum, process) => sum + process.memory, 0);
      if (wasAlive && memory > 0) events.push({ type: 'probe', second, name, cpuMs, overMs, memory });
      else if (wasAlive)
        events.push({
          type: 'warning',
          message: `The process of probe "${name}" ended, so its samples have a gap.`,
        });
    }

    const { user, system } = process.cpuUsage(this.ownUsage);
    this.ownUsage = process.cpuUsage();
    const cpuMs = Math.round(this.workers.update(table, this.workerPids) + (user + system) / 1000);
    const memory = [...this.workers.members.values()].reduce(
      (sum, one) => sum + privateMemory(one),
      process.memoryUsage.rss(),
    );
    const trees = [this.workers, ...this.probes.map(({ tree }) => tree)];
    this.reader.ignore([...table.keys()].filter((pid) => !trees.some(({ members }) => members.has(pid))));
    const { machine } = this;
    const health = {
      cores: machine.cores,
      busy: machine.busy(cpuMs, overMs),
      freeMemory: machine.freeMemory(),
    };
    return [...events, { type: 'generator', second, cpuMs, overMs, memory, ...health }];
  }
}
