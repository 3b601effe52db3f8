// A visit's requests, measured as a browser's are.
import { now } from '../../journey/clock.ts';
import type { Interval, Labels } from '../../metrics/meter.ts';
import { routeOf } from '../../metrics/routes.ts';
import { formatDuration } from '../../outputs/format.ts';
import { Exchange, type Answer, type Question } from './exchange.ts';
import { reasonOf } from './network.ts';
import type { Visitor } from './visitor.ts';

export interface Terms {
  name?: string;
  allow?: number[];
  timeoutMs: number;
}

interface Pending {
  exchange: Exchange;
  timer: NodeJS.Timeout;
  labels: Labels;
  wait: Interval;
}

export function isRefusal(status: number, allow: number[] | undefined): boolean {
  return status >= 400 && !allow?.includes(status);
}

export class Requests {
  private pending: Set<Pending> | undefined;

  constructor(private readonly visitor: Visitor) {}

  routeOf({ method, url }: Question): string {
    return routeOf(method, url, this.visitor.setup.app.origin);
  }

  /** Rejects if no whole answer comes. After `close` it never settles. */
  send(question: Question, { name, allow, timeoutMs }: Terms): Promise<Answer> {
    const { meter } = this.visitor.host;
    const route = name ?? this.routeOf(question);
    const sentAt = now();
    return new Promise((resolve, reject) => {
      const fail = (detail: string, why: string): void => {
        this.end(pending, detail, true);
        reject(new Error(`${route} ${why}`));
      };
      const pending: Pending = {
        exchange: new Exchange(this.visitor, question, (outcome) => {
          if (outcome instanceof Error) return fail(reasonOf(outcome), `failed: ${reasonOf(outcome)}`);
          this.end(pending, String(outcome.status), isRefusal(outcome.status, allow), outcome.wireBytes);
          resolve(outcome);
        }),
        timer: setTimeout(
          () => fail('timeout', `got no answer within ${formatDuration(timeoutMs)}`),
          timeoutMs,
        ),
        labels: { name: meter.name('routes', route), step: meter.stepAt(sentAt) },
        wait: meter.awaitServer(sentAt),
      };
      (this.pending ??= new Set()).add(pending);
    });
  }

  /** SockJS's polls are measured as DDP. Only their failures, such as a missing sticky session, show here. */
  countFailedPoll(endpoint: string, detail: string, sentAt: number): void {
    const { meter } = this.visitor.host;
    const name = meter.name('routes', `POST /sockjs/:id/:id/${endpoint}`);
    this.count({ name, step: meter.stepAt(sentAt) }, sentAt, detail, true, 0);
  }

  close(failed: boolean): void {
    for (const pending of this.pending ?? []) this.end(pending, failed ? 'unanswered' : 'cancelled', failed);
  }

  private end(pending: Pending, detail: string, failed: boolean, bytes = 0): void {
    const { exchange, timer, labels, wait } = pending;
    this.pending?.delete(pending);
    exchange.cancel();
    clearTimeout(timer);
    wait.to = now();
    this.count(labels, wait.from, detail, failed, bytes);
  }

  private count(labels: Labels, sentAt: number, detail: string, failed: boolean, bytes: number): void {
    const { meter } = this.visitor.host;
    const to = now();
    meter.note({ kind: 'http', name: labels.name ?? '', step: labels.step, from: sentAt, to, failed });
    meter.time('http', labels, to - sentAt);
    meter.count('http.calls', { ...labels, detail: meter.name('statuses', detail) });
    meter.count('http.bytes', labels, bytes);
    if (failed) meter.count('http.errors', labels);
  }
}
