// The limits of docs/reference/limits.md that are cheap to try, each at its edge and just past it. The rest are a benchmark.
import { once } from 'node:events';
import { mkdirSync, truncateSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { conclude } from '../../runner/analysis/study/answer.ts';
import { nextLoad } from '../../runner/analysis/study/search.ts';
import { packProject } from '../../runner/cluster/project-bundle.ts';
import { readData } from '../../runner/config/files/data.ts';
import { parseProbe } from '../../runner/config/probes.ts';
import { resolveSchedule } from '../../runner/config/schedule.ts';
import { checkConfig } from '../../runner/config/schema.ts';
import type { LoadConfig } from '../../runner/config/types.ts';
import { WorkerPool } from '../../runner/coordinator/worker-pool.ts';
import { Controls } from '../../runner/coordinator/controls.ts';
import { readAction } from '../../runner/coordinator/read-action.ts';
import { ProfilePool } from '../../runner/engines/browser/profile-pool.ts';
import { createRandom } from '../../runner/api/random.ts';
import { Fold } from '../../runner/metrics/fold.ts';
import { Names } from '../../runner/metrics/names.ts';
import type { Plan } from '../../runner/core/plan.ts';
import { startPrometheus } from '../../runner/outputs/prometheus.ts';
import { download } from '../../runner/probes/kinds/download.ts';
import { demand, peakOf } from '../../runner/schedule/demand.ts';
import { parseDuration } from '../../runner/core/duration.ts';
import { findRuns } from '../../runner/storage/list-runs.ts';
import { record } from '../support/feed.ts';
import { site } from '../support/scratch.ts';
import { folder, save } from './files/scratch.ts';

const DAY_MS = 86_400_000;

const config = (given: object) => checkConfig(given, 'config');
const schedule = async (load: LoadConfig) =>
  (await resolveSchedule({ entries: [], seed: 's', load })).schedule;
const listOf = <Item>(length: number, item: (index: number) => Item) =>
  Array.from({ length }, (_, index) => item(index));

function refuseIf(refusal: unknown): void {
  if (typeof refusal === 'string') throw new Error(refusal);
}

function ship(name: string, files: number, bytes: number): void {
  mkdirSync(join(folder, name), { recursive: true });
  for (let file = 0; file < files; file++) writeFileSync(join(folder, name, String(file)), '');
  truncateSync(join(folder, name, '0'), bytes);
  packProject({ scenarios: [], suite: {} } as unknown as Plan, [join(folder, name)]);
}

test.each<[string, number, (amount: number) => unknown, string]>([
  ['users', 1_000_000, (users) => config({ load: { users } }), '1000000'],
  ['people in a burst', 10_000_000, (burst) => config({ load: { burst } }), '10000000'],
  ['visits', 1e9, (visits) => config({ load: { visits } }), '1000000000'],
  ['workers', 256, (workers) => config({ workers }), '256'],
  ['machines', 1000, (machines) => config({ machines }), '1000'],
  ['repeats', 100, (repeat) => config({ repeat }), '100'],
  ['ms in a time', 24 * DAY_MS, (ms) => parseDuration(ms, 'x'), 'too long'],
  [
    'ms in a load',
    24 * DAY_MS,
    (ms) => schedule({ users: 1, start: DAY_MS, duration: ms - DAY_MS }),
    '24 days',
  ],
  [
    'hours between two arrivals and a third',
    24 * 24,
    (hours) => schedule({ rate: `2/${hours / 2}h`, visits: 5 }),
    '24 days',
  ],
  [
    'stages of 20,000 users',
    1000,
    (count) => schedule({ stages: listOf(count, () => ({ duration: 1, users: 20_000 })) }),
    '20,000,000',
  ],
  [
    'columns',
    10_000,
    (count) => readData(save(`${listOf(count, (at) => `c${at}`).join()}\n${listOf(count, String).join()}`)),
    '10,000 columns',
  ],
  [
    'levels of JSON',
    200,
    (depth) => readData(save(`[{"a":${'['.repeat(depth)}${']'.repeat(depth)}}]`, 'deep.json')),
    'nested more than 200',
  ],
  ["characters in a probe's name", 60, (length) => parseProbe('n'.repeat(length), 'pid:1'), 'short name'],
  ['characters in a probe', 4000, (length) => parseProbe('app', 'pid:1'.padEnd(length)), '4000 characters'],
  [
    "bytes in a probe's answer",
    32e6,
    async (bytes) =>
      download(new URL((await site({ '/': 'x'.repeat(bytes) })).url), new AbortController().signal),
    '32 MB',
  ],
  ['words of random text', 1_000_000, (words) => createRandom(Math.random).text(words), '1,000,000'],
  ['files to ship', 10_000, (files) => ship('many', files, 0), '10,000 files'],
  ['bytes to ship', 100e6, (bytes) => ship('large', 1, bytes), '100 MB'],
  [
    'people in a burst from the dashboard',
    1_000_000,
    (people) => refuseIf(readAction({ kind: 'burst', people, overMs: 1000 })),
    '1,000,000',
  ],
  [
    'arrivals a second from the dashboard',
    100_000,
    (perSecond) => refuseIf(readAction({ kind: 'rate', perSecond })),
    '100,000',
  ],
  [
    'ms in a burst from the dashboard',
    3_600_000,
    (overMs) => refuseIf(readAction({ kind: 'burst', people: 1, overMs })),
    'an hour',
  ],
  [
    'characters in a note',
    500,
    (length) => refuseIf(readAction({ kind: 'note', text: 'x'.repeat(length) })),
    '500',
  ],
  [
    'actions',
    1000,
    (count) => {
      const fold = new Fold(record());
      const emit = (events) => events.forEach((event) => fold.add(event));
      const controls = new Controls({ fold, steering: {}, elapsedMs: () => 0, hasEnded: () => false, emit });
      listOf(count, () => refuseIf(controls.control({ kind: 'note', text: 'x' })?.text));
    },
    '1000 actions',
  ],
])('%s: %d, and no more', async (_, most, attempt, words) => {
  await attempt(most);
  await expect(async () => attempt(most + 1)).rejects.toThrow(words);
});

test('a name is cut after 300 characters', () => {
  const names = new Names(new Set(), () => undefined);
  expect([300, 301].map((length) => names.admit('steps', 'x'.repeat(length)))).toEqual([
    'x'.repeat(300),
    `${'x'.repeat(300)}…`,
  ]);
});

test('a header is found below 30 title rows, and not below more', async () => {
  const below = async (titles: number) =>
    (await readData(save(`${listOf(titles, (at) => `Note ${at}\n`).join('')}name,code\na,1\nb,2\n`))).columns;
  expect(await below(30)).toEqual(['name', 'code']);
  await expect(below(31)).rejects.toMatchObject({ hint: expect.stringContaining('--data-header-line') });
});

test('a capacity search ends after 40 runs, and says that it is not confirmed', () => {
  const range = { searched: 'users', least: 1, first: 4, most: 1e6 };
  const levels = [];
  // The app holds less after each level.
  for (let load; (load = nextLoad(levels, range)) !== undefined;) {
    const holds = load < 1e6 * 0.8 ** levels.length;
    levels.push({ load, verdict: holds ? 'holds' : 'fails', probes: {}, bottleneck: 'none' });
  }
  expect([levels.length, conclude(levels, range).endedBy]).toEqual([40, 'unsteady']);
});

test('of 21 profiles that wait for their owners, the oldest is closed', async () => {
  const closed: number[] = [];
  const profiles = new ProfilePool(1, () => Promise.reject(new Error('none is made')));
  for (let id = 1; id <= 21; id++) {
    await profiles.park('arrivals', { isUsable: true, tidy() {}, context: { close: () => closed.push(id) } });
    expect(closed).toEqual(id <= 20 ? [] : [1]);
  }
});

test('Prometheus has 64 readers at once, and the next is turned away', async () => {
  const server = await startPrometheus(new Fold(record()), { host: '127.0.0.1', port: 0 });
  onTestFinished(server.close);
  const answers = [];
  for (let reader = 0; reader < 65; reader++) {
    const socket = connect(Number(new URL(server.url).port), '127.0.0.1');
    socket.write('GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n');
    const heard = Promise.race([once(socket, 'data'), once(socket, 'end')]).catch(() => []);
    answers.push(String(await heard).slice(9, 12));
  }
  expect(answers).toEqual([...listOf(64, () => '200'), '']);
});

test('runs are found three folders deep', () => {
  for (const path of ['shelf/1/2/3', 'shelf/a/b/c/d']) {
    mkdirSync(join(folder, path), { recursive: true });
    save('', `${path}/events.jsonl`);
  }
  expect([...findRuns(join(folder, 'shelf')).keys()]).toEqual(['1/2/3']);
});

test('the curve of a very large crowd is thinned, and keeps its peak and its end', async () => {
  const curve = demand(await schedule({ rate: '100/s', duration: '1h' }), 30_005);
  expect(curve.length).toBeLessThanOrEqual(200_000);
  expect([peakOf(curve), curve.at(-1)]).toEqual([3001, { atMs: 3_599_990 + 30_005, users: 0 }]);
});

test('a worker gets 60 s to stop', () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const link = { send() {}, onMessage() {}, onClose() {}, kill: vi.fn() };
  void new WorkerPool([link]).stop();
  vi.advanceTimersByTime(59_999);
  expect(link.kill).not.toHaveBeenCalled();
  vi.advanceTimersByTime(1);
  expect(link.kill).toHaveBeenCalledOnce();
});
