import { now } from '../../core/clock.ts';
import { decodedBody, Exchange, type Answer } from './exchange.ts';
import { reasonOf } from './network.ts';
import type { Requests } from './requests.ts';
import type { Visitor } from './visitor.ts';
import type { Wire, WireListener } from './wire.ts';

const SEND_HEADERS = { 'content-type': 'text/plain' };

/** SockJS's XHR polling. It is given messages, and hands back frames. */
export class PollingWire implements Wire {
  readonly dialledAt = now();
  private poll: Exchange | undefined;
  private sending: Exchange | undefined;
  private readonly outbox: string[] = [];

  /** `session` is the session's URL, with a slash at its end. */
  constructor(
    private readonly visitor: Visitor,
    private readonly requests: Requests,
    private readonly session: URL,
    private listener: WireListener | undefined,
  ) {
    this.pollAgain();
  }

  send(text: string): void {
    this.outbox.push(text);
    this.flush();
  }

  close(): undefined {
    this.listener = undefined;
    this.poll?.cancel();
    this.sending?.cancel();
  }

  private pollAgain(): void {
    this.poll = this.post('xhr', undefined, (answer) => {
      let body;
      try {
        body = decodedBody(answer).toString();
      } catch (error) {
        return this.lose(error as Error);
      }
      for (const frame of body.split('\n').filter(Boolean)) this.listener?.received(frame, frame.length);
      if (this.listener) this.pollAgain();
    });
  }

  /** One request at a time, or messages could overtake each other. Those that wait go together. */
  private flush(): void {
    if (this.sending || this.outbox.length === 0) return;
    this.sending = this.post('xhr_send', JSON.stringify(this.outbox.splice(0)), () => {
      this.sending = undefined;
      this.flush();
    });
  }

  private post(endpoint: string, body: string | undefined, then: (answer: Answer) => void): Exchange {
    const sentAt = now();
    const url = new URL(endpoint, this.session);
    const question = { method: 'POST', url, body, headers: body ? SEND_HEADERS : undefined, keepsBody: true };
    return new Exchange(this.visitor, question, (outcome) => {
      const isError = outcome instanceof Error;
      if (!isError && (outcome.status === 200 || outcome.status === 204)) return then(outcome);
      const detail = isError ? reasonOf(outcome) : String(outcome.status);
      const guess = detail === '404' ? '; behind a balancer, polling needs sticky sessions' : '';
      const route = `POST ${new URL(`../../:id/:id/${endpoint}`, this.session).pathname}`;
      // A lost poll is a lost connection. Whether that fails the run depends on the next one.
      this.requests.countFailedTransport(route, detail, sentAt, true);
      this.lose(new Error(`${endpoint} ${isError ? 'failed:' : 'answered'} ${detail}${guess}`));
    });
  }

  private lose(cause: Error): void {
    const { listener } = this;
    this.close();
    listener?.closed(cause);
  }
}
