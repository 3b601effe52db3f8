// Follows one slice of a load: asks for a ticket whenever a visit is due, and makes the visit.
import { sleep } from '../journey/clock.ts';
import type { Claim } from '../model/messages.ts';
import type { Load, OpenShape, Slice, UsersShape } from '../model/plan.ts';
import { arrivals } from '../schedule/arrivals.ts';
import { isClosed, isOpen } from '../schedule/loads.ts';
import { shifts, usersOf } from '../schedule/users.ts';

export interface Driver {
  seed: string;
  slice: Slice;
  elapsedMs(): number;
  /** Resolves when the visit has ended; to false at once, if it was refused. */
  visit(claim: Claim): Promise<boolean>;
}

async function until(driver: Driver, atMs: number, closed: AbortSignal): Promise<boolean> {
  // Timers may fire a little early, and cannot be longer than 24 days.
  while (!closed.aborted && driver.elapsedMs() < atMs) await sleep(atMs - driver.elapsedMs(), closed);
  return !closed.aborted;
}

async function work(
  driver: Driver,
  load: Load<UsersShape>,
  index: number,
  nth: number,
  closed: AbortSignal,
): Promise<void> {
  let earliestMs = 0;
  for (const { fromMs, toMs } of shifts(load, nth)) {
    for (let dueMs = Math.max(fromMs, earliestMs); dueMs < toMs; dueMs = earliestMs) {
      if (!(await until(driver, dueMs, closed))) return;
      if (!(await driver.visit({ load: index, nth, dueMs })) || load.shape.once) return;
      earliestMs = Math.max(driver.elapsedMs(), dueMs + load.shape.paceMs);
    }
  }
}

/** Arrivals never wait for the visits before them. */
async function arrive(
  driver: Driver,
  load: Load<OpenShape>,
  index: number,
  closed: AbortSignal,
): Promise<void> {
  const inProgress = new Set<Promise<unknown>>();
  for (const { nth, atMs } of arrivals(load, driver.seed, index, driver.slice)) {
    if (!(await until(driver, atMs, closed))) break;
    const visit = driver.visit({ load: index, nth, dueMs: atMs }).finally(() => inProgress.delete(visit));
    inProgress.add(visit);
  }
  await Promise.all(inProgress);
}

/** Resolves when the slice's last visit has ended. After `closed` aborts, it starts no more. */
export async function follow(driver: Driver, load: Load, index: number, closed: AbortSignal): Promise<void> {
  if (isOpen(load)) await arrive(driver, load, index, closed);
  else if (isClosed(load)) {
    await Promise.all(usersOf(load.shape, driver.slice).map((nth) => work(driver, load, index, nth, closed)));
  }
}
