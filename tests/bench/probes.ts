// How closely each kind of probe reads a known duty cycle.
import { setTimeout as sleep } from 'node:timers/promises';
import { parseProbe } from '../../runner/config/probes.ts';
import { figuresOf } from '../../runner/metrics/probe-figures.ts';
import type { RunEvent } from '../../runner/core/events.ts';
import type { SampleEvent } from '../../runner/core/probes.ts';
import { Sampler } from '../../runner/probes/sampler.ts';
import { startDuty, startSshd } from '../support/servers.ts';

const SECONDS = 10;

async function measure(percent: number, sshUrl: string) {
  const app = await startDuty(percent / 100);
  const specs = {
    port: `port:${app.port}`,
    ssh: `${sshUrl}?port=${app.port}`,
    Prometheus: `${app.url}/metrics`,
    inspector: `inspect://${app.inspector}?profile=false`,
  };
  const parsed = Object.entries(specs).map(([name, spec]) => [name, parseProbe(name, spec)] as const);
  const sampler = new Sampler(Object.fromEntries(parsed), { workerPids: [] });
  try {
    await sampler.start();
    const events: RunEvent[] = [];
    const [before, own] = [await app.used(), process.cpuUsage()];
    for (let second = 0; second < SECONDS; second++) {
      await sleep(1000);
      events.push(...(await sampler.sample(second)));
    }
    const [after, { user, system }] = [await app.used(), process.cpuUsage(own)];
    events.push(...(await sampler.finish()));
    const truth = (100 * (after.usedMs - before.usedMs)) / (after.atMs - before.atMs);
    const readings = Object.keys(specs).map((probe) => {
      const samples = events.filter(
        (event): event is SampleEvent => event.type === 'probe' && event.name === probe,
      );
      const worst = Math.max(
        ...samples.map(({ cpuMs, overMs }) => Math.abs((100 * cpuMs!) / overMs - truth)),
      );
      return [probe, `${figuresOf(samples).cpu.mean} (worst second off by ${worst.toFixed(1)})`] as const;
    });
    return {
      planted: percent,
      'own account': truth.toFixed(1),
      ...Object.fromEntries(readings),
      "busload's CPU, ms a second": ((user + system) / 1000 / SECONDS).toFixed(1),
    };
  } finally {
    await sampler.close();
    await app.stop();
  }
}

export async function main(): Promise<void> {
  const [ssh, path] = [await startSshd(), process.env.PATH];
  process.env.PATH = ssh.path;
  try {
    const rows = [];
    for (const percent of [10, 50, 90]) rows.push(await measure(percent, ssh.url));
    console.table(rows);
  } finally {
    process.env.PATH = path;
    await ssh.stop();
  }
}
