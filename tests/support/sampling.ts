// Samples servers as a run would, without one.
import { setTimeout as sleep } from 'node:timers/promises';
import { onTestFinished } from 'vitest';
import { parseProbe } from '../../runner/config/probes.ts';
import type { RunEvent } from '../../runner/core/events.ts';
import type { SampleEvent } from '../../runner/core/probes.ts';
import { Sampler } from '../../runner/probes/sampler.ts';

export async function running<Server extends { stop(): unknown }>(
  starting: Promise<Server>,
): Promise<Server> {
  const server = await starting;
  onTestFinished(async () => void (await server.stop()));
  return server;
}

/** Its seconds are as short as a test likes. */
export async function sampling(specs: Record<string, string>, serverPid?: number) {
  const parsed = Object.entries(specs).map(([name, spec]) => [name, parseProbe(name, spec)] as const);
  const sampler = new Sampler(Object.fromEntries(parsed), { workerPids: [], serverPid });
  onTestFinished(() => sampler.close());
  await sampler.start();
  const events: RunEvent[] = [];
  let second = 0;
  const of = (name: string) =>
    events.filter((event): event is SampleEvent => event.type === 'probe' && event.name === name);
  const tick = async (afterMs = 100) => {
    await sleep(afterMs);
    events.push(...(await sampler.sample(second++)));
  };
  return {
    sampler,
    of,
    tick,
    /** A sample of every probe, however slow. */
    async all(afterMs?: number) {
      await tick(afterMs);
      events.push(...(await sampler.finish()));
    },
    warnings: () => events.flatMap((event) => (event.type === 'warning' ? event.message : [])),
  };
}
