// How many users one machine carries: 4 s between actions, for five minutes after a one-minute ramp, with a planted
// delay of 300 ms. One size a run: `--users 160`, and `--tool Playwright` for the other side.
import type { Options } from './main.ts';
import { busload, percentile, playwright, runTool } from './tools.ts';

export async function main({ users = '160', tool = 'busload', meteor }: Options): Promise<void> {
  const setup = {
    users: Number(users),
    thinkMs: 4000,
    delayMs: 300,
    rampMs: 60_000,
    durationMs: 360_000,
    meteorUrl: meteor?.[0],
  };
  if (tool === playwright.name) {
    const { stdout, completed, cpuMsPerVisit } = await runTool(playwright, {
      ...setup,
      env: { BENCH_IN_PAGE: '1' },
    });
    const { failed, wall, inPage } = JSON.parse(stdout);
    const [p95, inPageP95] = [wall, inPage].map((times) => Math.round(percentile(times, 95)));
    return console.table([
      {
        tool,
        users,
        completed,
        failed,
        'Next p95': p95,
        'in the page': inPageP95,
        'CPU ms a visit': Math.round(cpuMsPerVisit),
      },
    ]);
  }
  const { stdout, completed, cpuMsPerVisit } = await runTool(busload(), setup);
  const { status, visits, steps, generator, vitals } = JSON.parse(stdout);
  console.table([
    {
      tool,
      users,
      status,
      completed,
      failed: visits.failed,
      'Next p50': steps.Next.response.p50,
      'Next p95': steps.Next.response.p95,
      'LCP p95': vitals.lcp.p95,
      'INP p95': vitals.inp.p95,
      'CPU ms a visit': Math.round(cpuMsPerVisit),
      'CPU %': generator.cpu.mean,
      'peak %': generator.cpu.max,
      'page delay p95': generator.pageDelay.p95,
      'saturated s': generator.saturatedSeconds,
      'memory GB': Number((generator.memory.max / 1e9).toFixed(1)),
    },
  ]);
}
