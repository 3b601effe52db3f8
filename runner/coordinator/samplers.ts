// Samples the probes of all a run's targets, and the generator.
import type { RunEvent } from '../core/events.ts';
import { APP, type RunTarget, type TargetRole } from '../core/targets.ts';
import { Sampler } from '../probes/sampler.ts';

interface SamplersOptions {
  workerPids: number[];
  /** The process that the config's `server` started, which belongs to the app. */
  serverPid?: number;
  /** False when other machines send the load: each of those samples itself. */
  isGenerator: boolean;
}

export class Samplers {
  private readonly all: { target: TargetRole; sampler: Sampler }[];
  private readonly isGenerator: boolean;

  constructor(targets: Omit<RunTarget, 'url'>[], { workerPids, serverPid, isGenerator }: SamplersOptions) {
    this.isGenerator = isGenerator;
    this.all = targets.map((target) => ({
      target,
      sampler: new Sampler(target.probes, {
        workerPids,
        serverPid: target.name === APP.name ? serverPid : undefined,
      }),
    }));
  }

  get sinceLastMs(): number {
    return this.all[0]!.sampler.sinceLastMs;
  }

  async start(): Promise<void> {
    for (const { sampler } of this.all) await sampler.start();
  }

  /** Makes the first samples and profiles count from now. */
  async begin(): Promise<void> {
    await Promise.all(this.all.map(({ sampler }) => sampler.begin()));
  }

  storeIn(artifacts: string): void {
    for (const { target, sampler } of this.all)
      sampler.storeIn(artifacts, target.name === APP.name ? '' : `${target.name}.`);
  }

  follow(second: number, users: number): void {
    for (const { sampler } of this.all) sampler.follow(second, users);
  }

  sample(second: number): Promise<RunEvent[]> {
    return this.collect((sampler) => sampler.sample(second));
  }

  finish(): Promise<RunEvent[]> {
    return this.collect((sampler) => sampler.finish());
  }

  async close(): Promise<void> {
    await Promise.all(this.all.map(({ sampler }) => sampler.close()));
  }

  /** Marks each event with its target. There is one generator, so only the app's sampler reports it. */
  private async collect(read: (sampler: Sampler) => Promise<RunEvent[]>): Promise<RunEvent[]> {
    const byTarget = this.all.map(async ({ target, sampler }) => {
      const reportsGenerator = this.isGenerator && target.name === APP.name;
      return (await read(sampler))
        .filter(({ type }) => type !== 'generator' || reportsGenerator)
        .map((event) => (event.type === 'warning' ? event : { ...event, ...target.mark }));
    });
    return (await Promise.all(byTarget)).flat();
  }
}
