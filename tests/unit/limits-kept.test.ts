// The limits of docs/reference/limits.md past which something is left out, each at its edge and just past it.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { connect } from '@nats-io/transport-node';
import { expect, onTestFinished, test, vi } from 'vitest';
import { breakDown } from '../../runner/analysis/profiles/breakdown.ts';
import { prepareCi } from '../../runner/cli/ci.ts';
import { onceSaved } from '../../runner/cli/try/file-watcher.ts';
import { Uplink } from '../../runner/cluster/uplink.ts';
import { resolveSchedule } from '../../runner/config/schedule.ts';
import { VisitAllocator } from '../../runner/coordinator/visit-allocator.ts';
import { Transcript } from '../../runner/engines/traffic/transcript.ts';
import { summarize } from '../../runner/gate/verdict.ts';
import { lineValuesOf } from '../../runner/metrics/probe-lines.ts';
import { Recorder } from '../../runner/metrics/recorder.ts';
import { renderMarkdown } from '../../runner/outputs/markdown.ts';
import { outcomeOfRun } from '../../runner/outputs/outcome.ts';
import { stepTable } from '../../runner/outputs/summary.ts';
import { Trail } from '../../runner/worker/trail.ts';
import { record } from '../support/feed.ts';
import { hasNats, startBroker } from '../support/nats.ts';
import { nodeProcess, onHost, play } from '../support/played.ts';
import { project } from '../support/scratch.ts';

const upTo = (length: number) => Array.from({ length }, (_, index) => index + 1);

function trailOf(count: number, note: (at: number) => object) {
  const trail = new Trail();
  for (const at of upTo(count)) trail.add(note(at));
  return trail.toRecord(0, { scrubText: (text) => text }, false);
}

/** Function n runs for n ms. */
function profileOf(count: number) {
  const nodes = upTo(count).map((id) => ({
    id,
    callFrame: { functionName: `f${id}`, url: 'app.js', lineNumber: id },
  }));
  return breakDown({
    nodes: [{ id: 0, children: upTo(count) }, ...nodes],
    samples: [0, ...upTo(count)],
    timeDeltas: [0, ...upTo(count).map((id) => 1000 * (id - 1))],
    startTime: 0,
    endTime: 500 * count * (count + 1),
  });
}

function runWithSteps(count: number) {
  const summary = summarize(play({ seconds: 2 }));
  return {
    ...summary,
    steps: Object.fromEntries(upTo(count).map((at) => [`step${at}`, summary.steps.save])),
  };
}

async function exchangeOf(postData: string, body: string) {
  const notes = [];
  const transcript = new Transcript({ note: (note) => notes.push(note) }, { read: () => 0 });
  const request = { method: 'POST', url: 'http://localhost/', postData, hasPostData: true };
  for (const method of ['Network.requestWillBeSent', 'Network.loadingFinished'])
    transcript.event(
      { send: async () => ({ body }) },
      { method, params: { requestId: '1', type: 'Fetch', request, encodedDataLength: 1000 } },
    );
  await transcript.close();
  return notes[0].exchange;
}

test.each<[string, number, (count: number) => number | Promise<number>]>([
  [
    'spans of a visit',
    200,
    (count) =>
      trailOf(count, (at) => ({ kind: 'call', noun: 'method', name: 'm', from: at, to: at })).spans.length,
  ],
  [
    'its messages',
    20,
    (count) =>
      trailOf(count, (at) => ({ kind: 'message', protocol: 'ddp', at, direction: 'sent', text: '{}' }))
        .messages.length,
  ],
  [
    'its console errors',
    10,
    (count) => trailOf(count, (at) => ({ kind: 'console', at, text: 'x' })).consoleErrors.length,
  ],
  ['functions of a profile', 300, (count) => profileOf(count).functions.length],
  ['its frames, with the root', 600, (count) => profileOf(count - 1).tree.children.length + 1],
  [
    'processes of a probe',
    32,
    (count) => {
      const app = () => onHost(...upTo(count).map((pid) => nodeProcess(1, { pid })));
      return summarize(play({ seconds: 2, probes: { app } })).probes.app.processes.length;
    },
  ],
  [
    'lines for processes',
    40,
    (count) => {
      const known = new Set<string>();
      const sample = (pid: number) => ({
        name: 'app',
        overMs: 1000,
        ...onHost(nodeProcess(1, { pid }), nodeProcess(0, { pid: 0 })),
      });
      return upTo(count)
        .flatMap((pid) => lineValuesOf(sample(pid), known))
        .filter(([measure]) => measure === 'process').length;
    },
  ],
  [
    'steps at a terminal',
    10,
    (count) =>
      stepTable(runWithSteps(count), (_, text) => text)
        .join()
        .match(/step\d/g).length,
  ],
  [
    'steps in Markdown',
    50,
    (count) => renderMarkdown(outcomeOfRun(runWithSteps(count))).match(/step\d/g).length,
  ],
  [
    'annotations on GitHub',
    10,
    async (count) => {
      vi.stubEnv('GITHUB_ACTIONS', 'true').stubEnv('GITHUB_STEP_SUMMARY', '');
      const log = vi.spyOn(console, 'log').mockImplementation(() => undefined);
      onTestFinished(() => void (log.mockRestore(), vi.unstubAllEnvs()));
      await (
        await prepareCi(undefined)
      )({ status: 'failed', reasons: upTo(count).map(String), runs: [] });
      return log.mock.lastCall[0].match(/::error/g).length;
    },
  ],
  [
    'visits that can be replayed',
    100_000,
    async (count) => {
      const { schedule } = await resolveSchedule({
        entries: [],
        seed: 's',
        load: { users: 1, visits: count },
      });
      const [plan, app] = [record(schedule).plan, new Recorder(1, () => 0)];
      const desk = new VisitAllocator({ plan, tables: [] }, { app, old: app }, { closed() {}, warn() {} });
      for (const request of upTo(count)) desk.claim(0, request, { load: 0, nth: 1, dueMs: 0 });
      const [{ spent, tickets }] = desk.flush();
      expect(spent.visits).toBe(count);
      return tickets.length;
    },
  ],
])('%s: %d are kept', async (_, most, keptOf) => {
  expect([await keptOf(most), await keptOf(most + 1)]).toEqual([most, most]);
});

test('a recording keeps a body of 1 MB and an answer of 2 MB, and knows of a body that it lost', async () => {
  const within = await exchangeOf('x'.repeat(1e6), 'x'.repeat(2e6));
  const past = await exchangeOf('x'.repeat(1e6 + 1), 'x'.repeat(2e6 + 1));
  expect([within.body.length, within.response.length, within.isBodyLost]).toEqual([1e6, 2e6, false]);
  expect([past.body, past.response, past.isBodyLost]).toEqual([undefined, undefined, true]);
});

test('the nearest 500 folders are watched', async () => {
  const { folder } = project();
  const root = join(folder, 'root');
  // With the root, 499 folders. Then come `far` and `further`.
  for (const at of upTo(498)) mkdirSync(join(root, String(at)), { recursive: true });
  mkdirSync(join(root, '1/far/further'), { recursive: true });
  const cwd = vi.spyOn(process, 'cwd').mockReturnValue(root);
  const saved = new Promise((resolve) => onceSaved([join(root, 'j.ts')], resolve));
  cwd.mockRestore();
  // Of saves in quick succession, the last that is seen is told.
  for (const path of ['1/far/a.ts', '1/far/further/b.ts']) writeFileSync(join(root, path), '');
  expect(await saved).toBe(join(root, '1/far/a.ts'));
});

test.skipIf(!hasNats)(
  'a machine without its broker holds 256 MB, and past half of that no screenshots',
  async () => {
    const broker = await startBroker();
    const connection = await connect({ servers: broker.address, maxReconnectAttempts: -1 });
    const released = new AbortController();
    const ends = { released: released.signal, signal: new AbortController().signal };
    const uplink = new Uplink(connection, { run: 'r', machine: 1 }, ends, () => undefined);
    onTestFinished(async () => {
      released.abort();
      await connection.close();
      await uplink.close();
    });
    await broker.stop();

    const send = (type: string, bytes: number) =>
      uplink.send({ type, filler: 'x'.repeat(bytes - `{"type":"${type}","filler":""}\n`.length) });
    const hasLeft = () =>
      Promise.race([uplink.stopped.then(() => true), new Promise((done) => setImmediate(done, false))]);
    upTo(128).forEach(() => send('events', 1e6));
    // Only the first is held.
    upTo(2).forEach(() => send('artifact', 1e6));
    upTo(127).forEach(() => send('events', 1e6));
    expect(await hasLeft()).toBe(false);
    send('events', 100);
    expect(await hasLeft()).toBe(true);
  },
);
