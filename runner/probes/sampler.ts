import type { Crowd } from '../analysis/profiles/windows.ts';
import type { RunEvent } from '../core/events.ts';
import type { ProbeSpec } from '../core/probes.ts';
import { GeneratorSampler } from './generator.ts';
import { Probe, within, type Surroundings } from './probe.ts';

/** A sample that takes longer is handed over with the next second's, and holds nothing up. */
const PROMPT_MS = 80;
/** Before and after the load there is time for a distant server. */
const PATIENT_MS = 2000;

/** Samples the probes and the generator. */
export class Sampler {
  private readonly probes: Probe[];
  private readonly generator: GeneratorSampler;

  constructor(specs: Record<string, ProbeSpec>, surroundings: Surroundings) {
    this.probes = Object.entries(specs).map(([name, spec]) => new Probe(name, spec, surroundings));
    this.generator = new GeneratorSampler(surroundings.workerPids);
  }

  /** Where profiles go, once the run has a folder. `prefix` goes before the names of the files. */
  storeIn(folder: string, prefix: string): void {
    for (const { profiling } of this.probes) if (profiling) profiling.store = { folder, prefix };
  }

  get sinceLastMs(): number {
    return this.generator.sinceLastMs;
  }

  /** Connects, and takes the readings that the first sample counts from. Refuses a probe that has nothing to read. */
  async start(): Promise<void> {
    await Promise.all(this.probes.map((probe) => probe.start()));
    // Some were ready long before the slowest.
    await this.rebase();
  }

  /** Leaves out what has happened so far. */
  async rebase(): Promise<void> {
    for (const probe of this.probes) probe.rebase();
    await this.settled(PROMPT_MS);
    const prompt = this.probes.filter(({ pending }) => !pending);
    if (prompt.length < this.probes.length) {
      // The wait for a slow probe must not be in the others' first samples.
      await this.settled(PATIENT_MS);
      for (const probe of prompt) probe.rebase();
      await this.settled(PROMPT_MS);
    }
    await this.generator.sample(0);
  }

  /** At the end of a second. The events may include those of earlier seconds, from probes that were slow. */
  async sample(second: number): Promise<RunEvent[]> {
    for (const probe of this.probes) probe.sample(second);

    const [generator] = await Promise.all([this.generator.sample(second), this.settled(PROMPT_MS)]);
    return [...this.take(), generator];
  }

  /** Starts and stops profiles. Once a second, as soon as the users at its end are known. */
  follow(second: number, crowd: Crowd): void {
    for (const probe of this.probes) probe.follow(second, crowd);
  }

  /** At the end of the load: the samples that are still under way, and the last profile. */
  async finish(): Promise<RunEvent[]> {
    await Promise.all([this.settled(PATIENT_MS), ...this.probes.map((probe) => probe.finishProfile())]);
    return this.take();
  }

  async close(): Promise<void> {
    await Promise.all(this.probes.map((probe) => probe.close()));
  }

  private async settled(ms: number): Promise<void> {
    await within(ms, Promise.all(this.probes.flatMap(({ pending }) => pending ?? []))).catch(() => undefined);
  }

  private take(): RunEvent[] {
    return this.probes.flatMap((probe) => probe.take());
  }
}
