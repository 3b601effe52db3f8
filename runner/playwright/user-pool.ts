// Gives each visit its user, and keeps the users between their visits.
import { scopes } from '../api/scope.ts';
import type { TestHost } from '../api/test-host.ts';
import { messageOf } from '../core/errors.ts';
import type { Spec } from './spec.ts';
import { TestRun } from './test-run.ts';
import type { SpecUser } from './user.ts';
import { runVisit } from './visit.ts';

/** Returns what the user's last hooks and fixtures threw. */
async function dismiss(user: SpecUser): Promise<unknown[]> {
  const { errors } = user.run;
  errors.length = 0;
  await user.leave();
  return errors;
}

/** The users of one worker process who are between visits. */
export class SpecUsers {
  private readonly idle = new Map<string, SpecUser>();
  /** The tests that have been seen to pass without a context that their set-up left open. */
  private readonly selfContained = new Set<string>();
  private readonly teardownErrors = new Map<string, unknown>();

  constructor(private readonly newUser: () => SpecUser) {}

  /** Runs the tests with these indexes in their file: one, or a serial group. */
  async perform(host: TestHost, spec: Spec, indexes: number[]): Promise<void> {
    const key = `${host.tools.visit.user} ${host.runOptions.baseURL}`;
    const test = `${spec.path} ${indexes.join()}`;
    const waiting = this.idle.get(key);
    this.idle.delete(key);
    // The tests of a serial group hand state on in their modules, so each round of them needs new ones.
    const needsNew =
      indexes.length > 1 || (waiting?.hasLostContext === true && !this.selfContained.has(test));
    if (waiting && needsNew) {
      const leaving = dismiss(waiting).then((errors) => {
        for (const error of errors) this.teardownErrors.set(messageOf(error), error);
      });
      host.onClose(() => leaving);
      await leaving.finally(host.beginPause());
      if (scopes.getStore()?.visit.isOver) return;
    }
    const user = (!needsNew && waiting) || this.newUser();
    const run = new TestRun(host, spec, user);
    user.run = run;
    const visiting = scopes.run(run.cleanupScope, async () => {
      const outcome = await runVisit(run, indexes);
      if (outcome.stays) this.idle.set(key, user);
      return outcome;
    });
    host.onClose(async () => {
      run.cutOff();
      await visiting;
    });
    const { skipped } = await visiting;
    if (run.errors.length > 0) throw run.errors[0];
    const { contexts, isUsed } = run.contexts.shared;
    if (contexts.size > 0 && !isUsed && skipped.length === 0) this.selfContained.add(test);
    const isAbandoned = skipped.length === indexes.length;
    for (const [name, why] of skipped)
      host.warn(
        `"${name}" left itself out by ${host.meter.name('errors', why)}.${isAbandoned ? ' Such visits count as abandoned.' : ''}`,
      );
    if (!isAbandoned) return;
    host.meter.count('visit.skipped');
    await host.abandon();
  }

  /** Returns what the users' last hooks and fixtures threw. */
  async finish(): Promise<unknown[]> {
    const users = [...this.idle.values()];
    const earlier = [...this.teardownErrors.values()];
    this.idle.clear();
    this.teardownErrors.clear();
    return [...earlier, ...(await Promise.all(users.map(dismiss))).flat()];
  }
}
