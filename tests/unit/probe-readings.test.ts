import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { Fold } from '../../runner/metrics/fold.ts';
import { probeSummary } from '../../runner/metrics/probes.ts';
import type { ProbeTarget } from '../../runner/core/probes.ts';
import { Exposition } from '../../runner/probes/kinds/exposition.ts';
import { descriptorsOf } from '../../runner/probes/hosts/descriptors.ts';
import type { Host } from '../../runner/probes/hosts/host.ts';
import { connectLocal, ProcessSource } from '../../runner/probes/kinds/processes.ts';
import { sampleBetween } from '../../runner/probes/kinds/prometheus.ts';

const context = (warnings: string[] = []) => ({
  workerPids: [],
  signal: new AbortController().signal,
  warn: (message: string) => void warnings.push(message),
});

const SCOPE = `/system.slice/docker-${'ab'.repeat(32)}.scope`;

/** A machine whose files are a function of the second. */
async function secondSample(target: ProbeTarget, filesAt: (second: number) => Record<string, string>) {
  let second = 0;
  const host: Host = {
    local: false,
    pageBytes: 4096,
    pids: async () => [7],
    async read(paths) {
      const files: Record<string, string> = {
        '/proc/7/stat': `7 (my (odd) app) S 1 ${'0 '.repeat(9)}${10 * second} 0 0 0 0 0 4 0 99 0 1000`,
        ...filesAt(second),
      };
      return {
        texts: new Map(paths.flatMap((path) => (files[path] ? [[path, files[path]]] : []))),
        atMs: 1000 * second,
      };
    },
    descriptors: async () => new Map(),
    programs: async () => new Map(),
    listeners: async () => [],
    containerPid: async () => 7,
  };
  const source = new ProcessSource(host, target, context());
  await source.read();
  second++;
  return source.read();
}

test("a container's CPU is its cgroup's, under the tightest limit above it", async () => {
  const sample = await secondSample({ kind: 'container', container: 'web' }, (second) => ({
    '/proc/7/cgroup': `0::${SCOPE}\n`,
    [`/sys/fs/cgroup${SCOPE}/cpu.stat`]: `usage_usec ${480_000 * second}\nnr_periods 0\nnr_throttled 0\n`,
    [`/sys/fs/cgroup${SCOPE}/cpu.max`]: '200000 100000\n',
    '/sys/fs/cgroup/system.slice/cpu.max': '50000 100000\n',
    '/sys/fs/cgroup/system.slice/cpu.stat': `usage_usec 1\nnr_periods ${10 * second}\nnr_throttled ${8 * second}\n`,
    '/proc/stat': `cpu  ${50 * second} 0 0 ${120 * second} ${10 * second} 0 0 ${20 * second} 9 9\ncpu0 1\ncpu1 1\n`,
    '/proc/loadavg': '1.50 1 1 1/1 1\n',
    '/proc/net/dev': ['    lo', '  eth0', 'vethab']
      .map((name) => `${name}:${100 * second} 0 0 0 0 0 0 0 ${30 * second} 0\n`)
      .join(''),
  }));
  expect(sample).toEqual({
    overMs: 1000,
    cpuMs: 480,
    memory: 4_096_000,
    processes: [{ pid: 7, parent: 1, name: 'my (odd) app', cpuMs: 100, memory: 4_096_000 }],
    limit: { cores: 0.5, throttled: 0.8 },
    host: { cores: 2, busy: 0.35, steal: 0.1, load: 1.5, receivedBytes: 100, sentBytes: 30 },
  });
});

test('a cgroup of version 1 reads alike, and what is not there is absent', async () => {
  const sample = await secondSample({ kind: 'cgroup', path: '/app' }, (second) => ({
    '/proc/7/cgroup': '3:cpu,cpuacct:/app/worker\n0::/\n',
    '/sys/fs/cgroup/cpuacct/app/cpuacct.usage': `${250e6 * second}\n`,
    '/sys/fs/cgroup/cpu/cpu.cfs_quota_us': '-1\n',
    '/sys/fs/cgroup/cpu/cpu.cfs_period_us': '100000\n',
    '/sys/fs/cgroup/cpu/app/cpu.cfs_quota_us': '25000\n',
    '/sys/fs/cgroup/cpu/app/cpu.cfs_period_us': '100000\n',
  }));
  expect(sample).toEqual({
    overMs: 1000,
    cpuMs: 250,
    memory: 4_096_000,
    processes: [expect.anything()],
    limit: { cores: 0.25 },
  });
});

test('away from Linux a probe says what it lacks, and a cgroup is refused', async () => {
  const { platform } = process;
  Object.defineProperty(process, 'platform', { value: 'darwin' });
  onTestFinished(() => void Object.defineProperty(process, 'platform', { value: platform }));
  const warnings: string[] = [];
  const source = await connectLocal({ kind: 'pid', pid: process.pid }, context(warnings));
  await source.read();
  const sample = await source.read();
  expect(Object.keys(sample!)).toEqual(['overMs', 'cpuMs', 'memory', 'processes', 'host']);
  expect(sample!.processes).toContainEqual(expect.objectContaining({ pid: process.pid }));
  expect(warnings).toEqual([expect.stringContaining('lacks open files')]);
  expect(() => connectLocal({ kind: 'cgroup', path: '/a' }, context())).toThrow('only Linux');
});

test("node_exporter's CPU is the machine's, not the exporter's", () => {
  const at = (second: number) =>
    new Exposition(
      [
        ...[0, 1].flatMap((cpu) =>
          Object.entries({ idle: 0.2, iowait: 0.05, user: 0.7, steal: 0.05 }).map(
            ([mode, share]) => `node_cpu_seconds_total{cpu="${cpu}",mode="${mode}"} ${share * second}`,
          ),
        ),
        `process_cpu_seconds_total ${0.01 * second}`,
        'node_memory_MemTotal_bytes 8e+09 1700000000000',
        'node_memory_MemAvailable_bytes 6e+09',
        'node_load1 NaN',
        `node_network_receive_bytes_total{device="lo"} ${999 * second}`,
        `node_network_receive_bytes_total{device="eth0"} ${5 * second}`,
      ].join('\r\n'),
    );
  expect(sampleBetween(at(1), at(2), 1000, [])).toEqual({
    overMs: 1000,
    cpuMs: expect.closeTo(1400),
    memory: 2e9,
    host: { cores: 2, busy: 0.75, steal: 0.05, receivedBytes: 5 },
  });
});

test('two scrapes of different processes give no sample', () => {
  const of = (started: number, cpu: number) =>
    new Exposition(`process_start_time_seconds ${started}\nprocess_cpu_seconds_total ${cpu}`);
  expect(sampleBetween(of(100, 5), of(100, 5.5), 1000, [])).toEqual({ overMs: 1000, cpuMs: 500 });
  expect(sampleBetween(of(100, 5), of(101, 90), 1000, [])).toBeUndefined();
  expect(sampleBetween(of(100, 5), of(100, 1), 1000, [])).toBeUndefined();
});

test('a gap lowers neither the mean CPU nor the cost of a visit', () => {
  // In second n, n + 1 visits end, and each costs 50 ms.
  const summaryOf = (sampled: number[]) => {
    const fold = new Fold({
      plan: { thresholds: [], scenarios: [], probes: { app: {} }, warmupMs: 0 },
    } as any);
    for (let second = 0; second < 10; second++) {
      const counts: any = [[{ metric: 'visit.passed', scenario: 's' }, second + 1]];
      fold.add({ type: 'batch', source: 1, second, counts, timings: [], gauges: {}, failures: [] });
      if (sampled.includes(second))
        fold.add({ type: 'probe', name: 'app', second, cpuMs: 50 * (second + 1), overMs: 1000, memory: 1 });
    }
    return probeSummary(fold, 'app', 55);
  };
  expect(summaryOf([0, 1, 2, 3, 4, 5, 6, 7, 8, 9])).toMatchObject({
    cpuMsPerVisit: 50,
    coverage: 1,
    cpu: { mean: 27.5 },
  });
  expect(summaryOf([0, 1, 2, 3, 4, 8, 9])).toMatchObject({
    cpuMsPerVisit: 50,
    coverage: 0.7,
    cpu: { mean: 24.3 },
  });
  expect(summaryOf([0, 1, 2]).cpuMsPerVisit).toBeNull();
  expect(summaryOf([])).toEqual({
    cpu: { mean: null, max: null },
    cpuMsPerVisit: null,
    memory: { max: null },
    coverage: 0,
  });
});

test.runIf(process.platform === 'linux')(
  'of many open files, those that became sockets are soon all counted',
  async () => {
    const swap = `const fs = require('fs');
    const files = Array.from({ length: 900 }, () => fs.openSync('/dev/null'));
    console.log('files');
    process.stdin.once('data', async () => {
      files.forEach((file) => fs.closeSync(file));
      for (const _ of files) await new Promise((bound) => require('dgram').createSocket('udp4').bind(0, '127.0.0.1', bound));
      console.log('sockets');
    });`;
    const child = spawn(process.execPath, ['-e', swap], { stdio: ['pipe', 'pipe', 'ignore'] });
    onTestFinished(() => void child.kill());
    await once(child.stdout, 'data');
    const before = (await descriptorsOf(child.pid!))!;
    child.stdin.write('swap');
    await once(child.stdout, 'data');
    const added = async () => (await descriptorsOf(child.pid!))!.sockets - before.sockets;
    const [first, second] = [await added(), await added()];
    expect([before.open > 900, before.sockets < 10, Math.abs(first - 450) < 5, second]).toEqual([
      true,
      true,
      true,
      900,
    ]);
  },
);
