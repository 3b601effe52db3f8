// A visit's requests, measured as a browser's are.
import { now } from '../../core/clock.ts';
import type { OpenCall } from '../../core/meter.ts';
import { routeOf, writes } from '../../protocols/http/routes.ts';
import type { CallEnd } from '../../core/calls.ts';
import { formatDuration } from '../../core/format.ts';
import { decodedBody, Exchange, type Answer, type Question } from './exchange.ts';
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
  call: OpenCall;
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
    const { host } = this.visitor;
    const route = name ?? this.routeOf(question);
    const call = this.begin(route, now(), writes(question.method));
    host.meter.reach(question.url);
    return new Promise((resolve, reject) => {
      const end = (outcome: CallEnd['outcome'], code?: string): void => {
        this.forget(pending);
        call.end({ to: now(), outcome, code, isReported: !host.isOver });
      };
      const onAnswer = (answer: Answer | Error): void => {
        if (answer instanceof Error) {
          end('error', reasonOf(answer));
          return reject(new Error(`${route} failed: ${reasonOf(answer)}`));
        }
        host.meter.count('http.bytes', call.labels, answer.wireBytes);
        end(isRefusal(answer.status, allow) ? 'error' : 'ok', String(answer.status));
        if (host.isFollowed && /json/.test(answer.headers['content-type'] ?? ''))
          host.meter.note({
            kind: 'reply',
            name: call.labels.name ?? '',
            text: decodedBody(answer).toString(),
          });
        resolve(answer);
      };
      const onTimeout = (): void => {
        end('unanswered', 'timeout');
        reject(new Error(`${route} got no answer within ${formatDuration(timeoutMs)}`));
      };
      const pending = {
        exchange: new Exchange(this.visitor, question, onAnswer),
        timer: setTimeout(onTimeout, timeoutMs),
        call,
      };
      (this.pending ??= new Set()).add(pending);
    });
  }

  /**
   * A transport's polls and handshakes are measured as DDP. Only their failures, such as a missing sticky session or a
   * server that is down, show as requests.
   */
  countFailedTransport(route: string, code: string, sentAt: number, isReported: boolean): void {
    this.begin(route, sentAt, false).end({ to: now(), outcome: 'error', code, isReported, isTimed: false });
  }

  close(): void {
    for (const pending of this.pending ?? []) {
      this.forget(pending);
      pending.call.cut(now());
    }
  }

  private begin(name: string, from: number, writes: boolean): OpenCall {
    return this.visitor.host.meter.call({ kind: 'http', name, from, writes, isOwn: true, isAwaited: true });
  }

  private forget(pending: Pending): void {
    this.pending?.delete(pending);
    pending.exchange.cancel();
    clearTimeout(pending.timer);
  }
}
