import type { RunEvent } from '../core/events.ts';
import { localHost } from './hosts/local.ts';
import { Machine } from './machine.ts';
import { privateMemory, ProcessReader, type Snapshot } from './hosts/processes.ts';
import { ProcessTree } from './hosts/tree.ts';

/** Without a list of processes, the cores' own counters still tell whether the generator is saturated. */
function nothingRead(): Snapshot {
  return { table: new Map(), texts: new Map(), atMs: performance.now() };
}

/** Samples busload's own side: this process, the workers and their browsers. */
export class GeneratorSampler {
  private readonly workers = new ProcessTree();
  private readonly reader = new ProcessReader(localHost);
  private readonly machine = new Machine();
  private ownUsage = process.cpuUsage();
  private sampledAt = performance.now();

  constructor(private readonly workerPids: number[]) {}

  get sinceLastMs(): number {
    return performance.now() - this.sampledAt;
  }

  async sample(second: number): Promise<RunEvent> {
    const { workers, machine } = this;
    const { table, atMs } = await this.reader.read(this.workerPids).catch(nothingRead);
    const overMs = Math.max(1, Math.round(atMs - this.sampledAt));
    this.sampledAt = atMs;
    const { user, system } = process.cpuUsage(this.ownUsage);
    this.ownUsage = process.cpuUsage();
    const cpuMs = Math.round(workers.update(table, this.workerPids) + (user + system) / 1000);
    this.reader.ignore([...table.keys()].filter((pid) => !workers.members.has(pid)));
    return {
      type: 'generator',
      second,
      cpuMs,
      overMs,
      memory: [...workers.members.values()].reduce(
        (sum, one) => sum + privateMemory(one),
        process.memoryUsage.rss(),
      ),
      cores: machine.cores,
      ...machine.cpuShares(cpuMs, overMs),
      freeMemory: machine.freeMemory(),
    };
  }
}
