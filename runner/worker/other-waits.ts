// A visit's waits for other people, at a meeting or in an app's lobby. They are `group.wait`, and in no step's response.
import type { LobbyOptions } from '../api/multiplayer.ts';
import { beginActivity, haltJourney, outsideSteps } from '../api/scope.ts';
import { stamp } from '../core/clock.ts';
import { parseDuration } from '../core/duration.ts';
import { formatDuration } from '../core/format.ts';
import type { Meter } from '../core/meter.ts';
import { UNFINISHED } from '../metrics/samples.ts';
import { checkOptions } from '../protocols/common/client-helpers.ts';
import type { WorkerContext } from './context.ts';

interface WaitingVisit {
  readonly meter: Meter;
  readonly isOver: boolean;
  readonly isStopped: boolean;
  fail(error: Error): void;
}

export class OtherWaits {
  /** The length of the waits that have ended. */
  totalMs = 0;
  private readonly open = new Set<(hasEnded: boolean) => void>();

  constructor(
    private readonly context: Pick<WorkerContext, 'multiplayer' | 'plan'>,
    private readonly visit: WaitingVisit,
  ) {}

  /** Times `wait` under that name. `onStranded` is called if nobody else can come any more. */
  async time<Value>(name: string, wait: () => Promise<Value>, onStranded?: () => void): Promise<Value> {
    const { meter } = this.visit;
    const storedName = meter.name('meetings', name);
    const pause = beginActivity('pause');
    const endWait = this.context.multiplayer.beginWait(onStranded);
    const end = (hasEnded: boolean): void => {
      if (!this.open.delete(end)) return;
      endWait();
      pause.ended = stamp();
      const from = pause.began.at;
      const to = pause.ended.at;
      this.totalMs += to - from;
      if (onStranded && this.visit.isStopped && to - from > this.context.plan.waitTimeoutMs)
        meter.count('group.stuck');
      meter.time('group.wait', { name: storedName, detail: hasEnded ? undefined : UNFINISHED }, to - from);
      meter.note({ kind: 'wait', name: storedName, from, to, failed: false });
    };
    this.open.add(end);
    try {
      const value = await outsideSteps(wait);
      end(true);
      return value;
    } finally {
      end(false);
    }
  }

  /** For `person.waitForOthers`. */
  async inLobby<Value>(wait: () => Promise<Value>, options: LobbyOptions = {}): Promise<Value> {
    const { visit } = this;
    if (visit.isOver) return haltJourney();
    if (typeof wait !== 'function')
      throw new TypeError(
        "person.waitForOthers() takes a function: person.waitForOthers(() => socket.receive('start'))",
      );
    checkOptions('person.waitForOthers()', options, ['name', 'timeout']);
    const { name = 'others', timeout } = options;
    const timeoutMs = timeout === undefined ? 0 : parseDuration(timeout, 'person.waitForOthers: timeout');
    const stillMs = this.context.plan.waitTimeoutMs;
    // Made now, so that it has the journey's line.
    const error = new Error(
      timeoutMs > 0
        ? `Waited ${formatDuration(timeoutMs)} for the others`
        : `The others did not come: for ${formatDuration(stillMs)} every visit was waiting, and no more were to arrive. Send a multiple of the app's group size, or give waitForOthers a timeout`,
    );
    const giveUp = (): void => visit.fail(error);
    const timer = timeoutMs > 0 ? setTimeout(giveUp, timeoutMs).unref() : undefined;
    return this.time(name, wait, timer ? undefined : giveUp).finally(() => clearTimeout(timer));
  }

  /** The visit has ended. */
  cutOff(): void {
    for (const end of [...this.open]) end(false);
  }
}
