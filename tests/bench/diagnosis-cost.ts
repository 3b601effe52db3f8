// What the diagnosis adds to a summary at the end of a made-up run of 8 hours, with 20 steps and four probes.
import { diagnose } from '../../runner/analysis/diagnosis/diagnose.ts';
import { summarize } from '../../runner/gate/verdict.ts';
import { mongod, node, nodeProcess, onHost, play } from '../support/played.ts';

const SECONDS = 8 * 3600;

function medianCpuMs(work: () => unknown): number {
  const times = Array.from({ length: 9 }, () => {
    const before = process.cpuUsage();
    work();
    const { user, system } = process.cpuUsage(before);
    return Math.round((user + system) / 1000);
  });
  return times.sort((a, b) => a - b)[4]!;
}

export function main(): void {
  const fold = play({
    seconds: SECONDS,
    users: () => 3,
    probes: {
      app: () => ({
        ...onHost(...[10, 11, 12].map((pid) => nodeProcess(20, { pid }))),
        sockets: 9,
        files: { open: 30, limit: 1024 },
      }),
      inside: () => ({ ...node(20), gc: { count: 1, totalMs: 2, maxMs: 2 } }),
      db: () => mongod(10),
      proxy: () => mongod(2),
    },
    more(recorder, { random, second }) {
      for (let step = second % 5; step < 19; step += 5)
        recorder.time({ metric: 'step', name: `step ${step}`, scenario: 'survey' }, 20 + 200 * random());
    },
  });
  const summary = summarize(fold);
  console.log(summary.diagnosis.text);
  console.table({
    'the whole summary, ms of CPU': medianCpuMs(() => summarize(fold)),
    'its diagnosis': medianCpuMs(() => diagnose(fold, summary)),
  });
}
