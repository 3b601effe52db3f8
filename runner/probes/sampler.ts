import type { RunEvent } from '../core/events.ts';
import type { ProbeSpec } from '../core/probes.ts';
import { GeneratorSampler } from './generator.ts';
import { Probe, withTimeout, type OwnProcesses } from './probe.ts';

/** A sample that takes longer is handed over with the next second's, and holds nothing up. */
const SHORT_WAIT_MS = 80;
/** How long to wait for samples before and after the load, when there is time for a distant server. */
const LONG_WAIT_MS = 2000;

/** Samples the probes and the generator. */
export class Sampler {
  private readonly probes: Probe[];
  private readonly generator: GeneratorSampler;

  constructor(specs: Record<string, ProbeSpec>, ownProcesses: OwnProcesses) {
    this.probes = Object.entries(specs).map(([name, spec]) => new Probe(name, spec, ownProcesses));
    this.generator = new GeneratorSampler(ownProcesses.workerPids);
  }

  /** Where profiles go, once the run has a folder. `prefix` goes before the names of the files. */
  storeIn(folder: string, prefix: string): void {
    for (const { profiling } of this.probes) profiling.store = { folder, prefix };
  }

  get sinceLastMs(): number {
    return this.generator.sinceLastMs;
  }

  /** Connects, and takes the readings that the first sample counts from. Refuses a probe that has nothing to read. */
  async start(): Promise<void> {
    await Promise.all(this.probes.map((probe) => probe.start()));
    // Some probes were ready long before the slowest, so all count anew from here.
    await this.rebase();
  }

  /** Call this just before the load. The profilers start now, since that stalls an app. */
  async begin(): Promise<void> {
    // A reading finds a connection that the setup has broken, and makes a new one.
    await this.rebase();
    await Promise.all(this.probes.map((probe) => probe.beginProfile()));
    await this.rebase();
  }

  /** Makes the next samples count from now. */
  async rebase(): Promise<void> {
    for (const probe of this.probes) probe.rebase();
    await this.settled(SHORT_WAIT_MS);
    const prompt = this.probes.filter(({ pending }) => !pending);
    if (prompt.length < this.probes.length) {
      // The wait for a slow probe must not be in the others' first samples.
      await this.settled(LONG_WAIT_MS);
      for (const probe of prompt) probe.rebase();
      await this.settled(SHORT_WAIT_MS);
    }
    await this.generator.sample(0);
  }

  /** Call this at the end of a second. The events may include those of earlier seconds, from probes that were slow. */
  async sample(second: number): Promise<RunEvent[]> {
    for (const probe of this.probes) probe.sample(second);

    const [generator] = await Promise.all([this.generator.sample(second), this.settled(SHORT_WAIT_MS)]);
    return [...this.take(), generator];
  }

  /** Takes profiles. Call it once a second, as soon as the number of users at the second's end is known. */
  follow(second: number, users: number): void {
    for (const { profiling } of this.probes) profiling.tick(second, users);
  }

  /** At the end of the load: the samples that are still under way, and the last profile. */
  async finish(): Promise<RunEvent[]> {
    await Promise.all([this.settled(LONG_WAIT_MS), ...this.probes.map((probe) => probe.finishProfile())]);
    return this.take();
  }

  async close(): Promise<void> {
    await Promise.all(this.probes.map((probe) => probe.close()));
  }

  private async settled(ms: number): Promise<void> {
    await withTimeout(ms, Promise.all(this.probes.flatMap(({ pending }) => pending ?? []))).catch(
      () => undefined,
    );
  }

  private take(): RunEvent[] {
    return this.probes.flatMap((probe) => probe.take());
  }
}
