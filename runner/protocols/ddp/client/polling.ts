import { now } from '../../../core/clock.ts';
import type { Cancellable, ClientHost, ClientSocket, SocketListener } from '../../common/client.ts';
import { MeteredRequest } from '../../http/meter.ts';
import { decodedBody, type RawResponse } from '../../common/raw-http.ts';
import { errorCodeOrMessage } from '../../common/socket-errors.ts';

const SEND_HEADERS = { 'content-type': 'text/plain' };

/** SockJS's XHR polling. `send` takes a message, and the listener is given SockJS frames. */
export class PollingSocket implements ClientSocket {
  readonly dialledAt = now();
  private poll: Cancellable | undefined;
  private sending: Cancellable | undefined;
  private readonly outbox: string[] = [];

  /** `session` is the session's URL, with a slash at its end. */
  constructor(
    private readonly host: ClientHost,
    private readonly session: URL,
    private listener: SocketListener | undefined,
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
    this.poll = this.post('xhr', undefined, (response) => {
      let body;
      try {
        body = decodedBody(response).toString();
      } catch (error) {
        this.lose(error as Error);
        return;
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

  private post(
    endpoint: string,
    body: string | undefined,
    then: (response: RawResponse) => void,
  ): Cancellable {
    const from = now();
    const url = new URL(endpoint, this.session);
    const request = { method: 'POST', url, body, headers: body ? SEND_HEADERS : undefined, keepsBody: true };
    return this.host.requestUnmeasured(request, (outcome) => {
      const isError = outcome instanceof Error;
      if (!isError && (outcome.status === 200 || outcome.status === 204)) {
        then(outcome);
        return;
      }
      const code = isError ? errorCodeOrMessage(outcome) : String(outcome.status);
      // A lost poll is a lost connection, which fails the run only if the next one cannot be made.
      MeteredRequest.failedTransport(
        this.host.meter,
        { method: 'POST', url, from },
        { to: now(), code, isReported: true },
      );
      const guess = code === '404' ? '; behind a balancer, polling needs sticky sessions' : '';
      this.lose(new Error(`${endpoint} ${isError ? 'failed:' : 'answered'} ${code}${guess}`));
    });
  }

  private lose(cause: Error): void {
    const { listener } = this;
    this.close();
    listener?.closed(cause);
  }
}
