import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { get } from 'node:http';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { chromium } from '@playwright/test';
import { parse } from 'csv-parse/sync';
import { Histogram, Registry } from 'prom-client';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { findBrowser } from '../../runner/chromium/find.ts';
import { resolveThresholds } from '../../runner/config/thresholds.ts';
import { summarize } from '../../runner/gate/verdict.ts';
import { csvChunks } from '../../runner/outputs/csv.ts';
import { exposition } from '../../runner/outputs/exposition.ts';
import { renderJunit } from '../../runner/outputs/junit.ts';
import { renderMarkdown } from '../../runner/outputs/markdown.ts';
import { outcomeOfRuns } from '../../runner/outputs/outcome.ts';
import { startPrometheus } from '../../runner/outputs/prometheus.ts';
import { compareFolders } from '../../runner/storage/comparison.ts';
import { readLog } from '../../runner/storage/read-log.ts';
import { openRun } from '../../runner/storage/open.ts';
import { storeRun, type Script } from '../support/stored.ts';

const root = mkdtempSync(join(tmpdir(), 'bt-'));
afterAll(() => rmSync(root, { recursive: true }));
const run = (script?: Script) => storeRun(mkdtempSync(join(root, 'run-')), { seconds: 10, ...script });

const ODD = '=1+1;@a | "<b>]]> [x](http://a.test) \\ \u001b[31m\n\ud800#1';

test('CSV has one row for each second and metric, also when a batch comes late, and no formula', async () => {
  const series = { metric: 'step', name: 'open', scenario: 'survey' };
  const timings: any = [[series, { min: 900, max: 900, sum: 900, buckets: [900, 1] }]];
  const late = {
    type: 'batch' as const,
    source: 3,
    second: 2,
    counts: [],
    timings,
    gauges: {},
    failures: [],
  };
  const folder = run({ steps: { open: 200, [ODD]: 100 }, events: [late] });
  let text = '';
  for await (const chunk of csvChunks(await openRun(folder), () => readLog(folder))) text += chunk;
  const rows = parse<Record<string, string>>(text, { columns: true });
  const opens = rows.filter(({ metric, name }) => metric === 'step' && name === 'open');
  expect(opens.map(({ second, count }) => `${second}:${count}`).join(' ')).toBe(
    '0:5 1:5 2:6 3:5 4:5 5:5 6:5 7:5 8:5 9:5',
  );
  expect(opens[2]).toMatchObject({ min: '196', p50: '200', max: '900', mean: '316.667' });
  expect(rows.filter(({ metric }) => metric === 'cpu').map(({ value }) => value)).toEqual(
    Array(10).fill('10'),
  );
  expect(rows.find(({ name }) => name!.includes('1+1'))!.name).toMatch(/^'=1\+1;'@a \| "<b>/);
});

test("a protocol's sessions are not exported under the name of one that the run did not speak", async () => {
  const counts: any = [[{ metric: 'socketio.messages', detail: 'sent' }, 1]];
  const gauges = { sessions: [[0, 7]] as [number, number][] };
  const events = [
    { type: 'batch' as const, source: 3, second: 2, counts, timings: [], gauges, failures: [] },
  ];
  const folder = run({ events });
  let text = '';
  for await (const chunk of csvChunks(await openRun(folder), () => readLog(folder))) text += chunk;
  expect(text).toMatch(/socketio\.sessions,.*,7,/);
  expect(text).not.toMatch(/ddp\.sessions/);
});

test('JUnit is well-formed and red exactly when the outcome is, and Markdown has no markup from a name', async () => {
  const thresholds = resolveThresholds({ step: ['max<1000'] });
  const before = run({ steps: { [ODD]: 100 } });
  const outcomes = [];
  for (const script of [
    { steps: { [ODD]: 100 } },
    { steps: { [ODD]: 150 } },
    { steps: { [ODD]: 100 }, cpuMs: null },
  ]) {
    const folder = run({ ...script, plan: { thresholds } });
    outcomes.push(outcomeOfRuns([summarize(await openRun(folder))], await compareFolders(before, folder)));
  }
  const browser = await chromium.launch({ executablePath: findBrowser(undefined) });
  onTestFinished(() => browser.close());
  const counts = await (
    await browser.newPage()
  ).evaluate(
    (files) =>
      files.map((xml) => {
        const parsed = new DOMParser().parseFromString(xml, 'application/xml');
        return ['parsererror', 'failure', 'error'].map((tag) => parsed.querySelectorAll(tag).length);
      }),
    outcomes.map(renderJunit),
  );
  expect(outcomes.map(({ status }) => status)).toEqual(['passed', 'failed', 'invalid']);
  expect(counts).toEqual([
    [0, 0, 0],
    [0, 2, 0],
    [0, 0, 2],
  ]);

  const markdown = renderMarkdown(outcomes[1]!);
  expect(markdown).toContain('| **100 ms** | **150 ms** | **+50%** |');
  expect(markdown).toContain('| step: max\\<1000 | 50 | 153 | +847 | held |');
  expect(markdown).not.toMatch(/<b>|\[x\]|:\/\/|@a|#1|a \| "/);
});

test("Prometheus gets the lines that its own client makes of the same samples, and a name's quotes stay inside", async () => {
  const steps = { open: 250, 'a"\\\nb': 7 };
  const registry = new Registry();
  const text = exposition(await openRun(run({ steps })));
  const buckets = [...new Set([...text.matchAll(/le="([\d.]+)"/g)].map(([, bound]) => Number(bound)))];
  const labelNames = ['scenario', 'name'];
  const truth = new Histogram({
    name: 'busload_step_seconds',
    help: 'h',
    labelNames,
    buckets,
    registers: [registry],
  });
  for (const [name, ms] of Object.entries(steps)) {
    for (let visit = 0; visit < 50; visit++)
      truth.observe({ scenario: 'survey', name }, Math.round(ms * (980 + 10 * (visit % 5))) / 1e6);
  }
  const lines = (all: string) =>
    all
      .split('\n')
      .filter((line) => line.startsWith('busload_step_seconds'))
      .map((line) =>
        line.replace(/\{(le="[^"]+"),(.*)\}/, '{$2,$1}').replace(/\S+$/, (n) => Number(n).toFixed(6)),
      );
  expect(lines(text)).toEqual(lines(await registry.metrics()));
  expect(text).toContain('busload_visit_failed_total{scenario="survey"} 0\n');
  expect(text).toContain('busload_probe_cpu_cores{probe="app"} 0.1\n');
});

test('the endpoint refuses a foreign name and a taken port, and closes on a reader that does not read', async () => {
  const steps = Object.fromEntries(Array.from({ length: 200 }, (_, step) => [`${step}`.padEnd(300, 'x'), 5]));
  const fold = await openRun(run({ steps, seconds: 1 }));
  const server = await startPrometheus(fold, { host: '127.0.0.1', port: 0 });
  const port = Number(new URL(server.url).port);
  const stuck = connect(port, '127.0.0.1')
    .pause()
    .on('error', () => {});
  onTestFinished(() => void stuck.destroy());
  stuck.write('GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n'.repeat(20));
  expect(await (await fetch(server.url)).text()).toBe(exposition(fold));
  const [refused] = await once(get(server.url, { headers: { host: 'elsewhere.test' } }), 'response');
  expect(refused.resume().statusCode).toBe(403);
  await expect(startPrometheus(fold, { host: '127.0.0.1', port })).rejects.toThrow('cannot listen');
  await server.close();
});
