import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { resolveSchedule } from '../../runner/config/schedule.ts';
import { WorkerReplacement } from '../../runner/coordinator/worker-replacement.ts';
import { extents } from '../../runner/schedule/loads.ts';
import { VisitScheduler } from '../../runner/worker/visit-scheduler.ts';
import { TaskGroup } from '../../runner/worker/tasks.ts';

beforeEach(() => void vi.useFakeTimers({ now: 0 }));
afterEach(() => void vi.useRealTimers());

const [VISIT_MS, LOST_MS, JOINED_MS] = [1000, 2500, 4500];

/** On a fake clock, one worker is lost and another joins. Gives each claim as `nth@second`. */
async function relieve(load, orders: Record<number, object> = {}) {
  const { schedule: plan } = await resolveSchedule({ entries: [{ journey: 'a.ts' }], seed: 's', load });
  vi.setSystemTime(0);
  const relief = new WorkerReplacement(plan, extents(plan), () => true);
  const claims: string[] = [];
  const visit = async (claim) => {
    relief.claimed(1, claim);
    claims.push(`${claim.nth}@${claim.missed ? 'missed' : Date.now() / 1000}`);
    return new Promise<boolean>((resolve) => setTimeout(resolve, VISIT_MS, true));
  };
  const driver = { seed: 's', slice: { index: 0, of: 1 }, elapsedMs: Date.now, visit };
  let lanes = new VisitScheduler({ ...driver, tasks: new TaskGroup() }, plan.loads[0], 0);
  lanes.start();
  for (const [at, given] of Object.entries(orders)) {
    const order = { ...given, load: 0, atMs: Number(at) };
    setTimeout(() => (relief.ordered(1, order), lanes.steer(order)), order.atMs);
  }
  await vi.advanceTimersByTimeAsync(LOST_MS);
  lanes.close();
  const wasLoadLeft = relief.isLoadLeft(LOST_MS);
  await vi.advanceTimersByTimeAsync(JOINED_MS - LOST_MS);
  const tasks = new TaskGroup();
  lanes = new VisitScheduler({ ...driver, tasks }, plan.loads[0], 0);
  lanes.start(relief.handover(1, JOINED_MS));
  await vi.advanceTimersByTimeAsync(60_000);
  await tasks.done;
  return { claims: claims.join(' '), wasLoadLeft };
}

test.each([
  [{ rate: '1/s', duration: '7s' }, '1@0 2@1 3@2 4@missed 5@missed 6@5 7@6'],
  [{ rate: '1/s', duration: '4s' }, '1@0 2@1 3@2 4@missed'],
  [{ users: 1, duration: '6s' }, '1@0 1@1 1@2 1@4.5 1@5.5'],
  [{ users: 4, ramp: '8s' }, '1@0 2@2 3@4.5 4@6'],
])('a new worker goes on with %j, and sends nothing twice', async (load, claims) => {
  expect(await relieve(load)).toEqual({ claims, wasLoadLeft: true });
});

test.each([{ rate: '1/s', duration: '3s' }, { users: 1, duration: '2s' }, { users: 2 }])(
  'none is needed once %j has been sent',
  async (load) => expect((await relieve(load)).wasLoadLeft).toBe(false),
);

test("a watcher's order holds for the new worker, also one given while there was none", async () => {
  const paused = await relieve(
    { rate: '1/s', duration: '8s' },
    { 1500: { kind: 'hold' }, 5500: { kind: 'follow' } },
  );
  expect(paused.claims).toBe('1@0 2@1 7@6 8@7');
  const shape = { kind: 'users', stages: [{ durationMs: 0, from: 2, to: 2 }], paceMs: 0, once: false };
  const raised = await relieve({ users: 1, duration: '5s' }, { 3000: { kind: 'follow', shape } });
  expect(raised.claims).toBe('1@0 1@1 1@2 1@4.5 2@4.5');
});
