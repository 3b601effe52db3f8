// The messages that a protocol user has received, and the journey's waits for them.
import type { Pattern, WaitOptions } from '../../api/messages.ts';
import { haltJourney, noteArrival } from '../../api/scope.ts';
import { now } from '../../core/clock.ts';
import { formatDuration } from '../../core/format.ts';
import { checkOptions, rethrowInJourney, timeoutOf } from './client-helpers.ts';
import type { ClientHost } from './client.ts';

/** Thousands of users may each be sent pushes that their journey never reads, so the oldest are dropped beyond these. */
const MAX_MESSAGES = 1000;
const MAX_BYTES = 2 ** 20;

export function matches(pattern: Pattern | undefined, value: unknown): boolean {
  if (pattern === undefined) return true;
  if (typeof pattern === 'function') return Boolean((pattern as (value: unknown) => unknown)(value));
  if (pattern instanceof RegExp)
    return (typeof value === 'string' ? value : (JSON.stringify(value) ?? '')).search(pattern) >= 0;
  if (typeof pattern !== 'object' || pattern === null) return pattern === value;
  if (typeof value !== 'object' || value === null) return false;
  const fields = value as Record<string, unknown>;
  return Object.entries(pattern).every(([key, inner]) => matches(inner as Pattern, fields[key]));
}

interface Waiter<Message> {
  test(message: Message): boolean;
  settle(outcome: { message: Message } | { error: Error }): void;
}

export class Inbox<Message> {
  private unread: { message: Message; bytes: number; at: number }[] = [];
  private unreadBytes = 0;
  private hasDropped = false;
  private waiters: Waiter<Message>[] = [];
  private endedBy: Error | undefined;

  constructor(private readonly host: ClientHost) {
    host.meter.joined(now());
  }

  get isAwaited(): boolean {
    return this.waiters.length > 0;
  }

  /** Gives the message to the longest wait that it fits, or else keeps it. True if a wait took it. */
  add(message: Message, bytes: number): boolean {
    for (const waiter of this.waiters) {
      try {
        if (!waiter.test(message)) continue;
      } catch (error) {
        waiter.settle({ error: error as Error });
        continue;
      }
      waiter.settle({ message });
      return true;
    }
    this.unread.push({ message, bytes, at: now() });
    this.unreadBytes += bytes;
    while (this.unread.length > MAX_MESSAGES || (this.unreadBytes > MAX_BYTES && this.unread.length > 1)) {
      this.unreadBytes -= this.unread.shift()?.bytes ?? 0;
      this.hasDropped = true;
    }
    return false;
  }

  /** The wait is the server's time in its step. `what` completes "Waited 30s for …". */
  async take(what: string, test: (message: Message) => boolean, options: WaitOptions = {}): Promise<Message> {
    if (this.host.isOver) return haltJourney();
    checkOptions('receive()', options, ['timeout']);
    const index = this.unread.findIndex(({ message }) => test(message));
    const [found] = index < 0 ? [] : this.unread.splice(index, 1);
    if (found) {
      this.unreadBytes -= found.bytes;
      noteArrival(found.at);
      return found.message;
    }
    if (this.endedBy) throw new Error(`Cannot wait for ${what}: ${this.endedBy.message}`);
    const timeoutMs = timeoutOf(options.timeout, this.host.settings.timeoutMs);
    const message = await this.wait(what, test, timeoutMs).catch(rethrowInJourney);
    noteArrival(now());
    return message;
  }

  /** No more will come, so waits fail. Once the visit is over they never settle. */
  end(cause: Error): void {
    this.endedBy ??= cause;
    this.fail(cause);
  }

  /** Fails the present waits, and no later one. */
  fail(error: Error): void {
    for (const waiter of this.waiters) waiter.settle({ error });
  }

  private wait(what: string, test: Waiter<Message>['test'], timeoutMs: number): Promise<Message> {
    const interval = this.host.meter.awaitServer(now());
    return new Promise((resolve, reject) => {
      const settle: Waiter<Message>['settle'] = (outcome) => {
        clearTimeout(timer);
        interval.to = now();
        this.waiters = this.waiters.filter((other) => other.settle !== settle);
        if ('message' in outcome) resolve(outcome.message);
        else if (this.host.isOver) return;
        else if (outcome.error !== this.endedBy) reject(outcome.error);
        else reject(new Error(`While waiting for ${what}, ${outcome.error.message}`));
      };
      const timer = setTimeout(() => {
        const hint = this.hasDropped ? '; older messages were dropped unread, so begin to wait sooner' : '';
        settle({ error: new Error(`Waited ${formatDuration(timeoutMs)} for ${what}${hint}`) });
      }, timeoutMs);
      this.waiters = [...this.waiters, { test, settle }];
    });
  }
}
