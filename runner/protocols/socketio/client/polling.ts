// Engine.IO's long polling: one GET that waits for the server's packets, and one POST at a time for the client's.
import { now } from '../../../core/clock.ts';
import type { Cancellable, ClientHost } from '../../common/client.ts';
import { randomBits } from '../../common/random-bits.ts';
import { decodedBody, type RawResponse } from '../../common/raw-http.ts';
import { errorCodeOrMessage } from '../../common/socket-errors.ts';
import { MeteredRequest } from '../../http/meter.ts';

const SEND_HEADERS = { 'content-type': 'text/plain;charset=UTF-8' };
const HINTS = new Map([
  ['400', '; behind a balancer, polling needs sticky sessions'],
  ['404', '; if the server has a "path" of its own, give it to socketio.connect()'],
]);

export interface PollingListener {
  polled(body: string): void;
  /** A POST has been answered. */
  posted(): void;
  fail(cause: Error): void;
}

export class Polling {
  private poll: Cancellable | undefined;
  private post: Cancellable | undefined;

  /** `url` is read for each request, so that the session's id can be added to it. */
  constructor(
    private readonly host: ClientHost,
    private readonly url: URL,
    private readonly listener: PollingListener,
  ) {}

  get isPolling(): boolean {
    return this.poll !== undefined;
  }

  get isPosting(): boolean {
    return this.post !== undefined;
  }

  receive(): void {
    this.poll = this.request('GET', undefined, (body) => {
      this.poll = undefined;
      this.listener.polled(body);
    });
  }

  send(body: string): void {
    this.post = this.request('POST', body, () => {
      this.post = undefined;
      this.listener.posted();
    });
  }

  close(): void {
    this.poll?.cancel();
    this.post?.cancel();
  }

  private request(method: string, body: string | undefined, then: (body: string) => void): Cancellable {
    const from = now();
    // As in a browser, the last parameter keeps caches from answering.
    const url = new URL(`${this.url.href}&t=${randomBits().toString(36)}`);
    const headers = body === undefined ? undefined : SEND_HEADERS;
    return this.host.requestUnmeasured({ method, url, body, headers, keepsBody: true }, (outcome) => {
      const answer = textOf(outcome);
      if (typeof answer === 'string') {
        then(answer);
        return;
      }
      const { code } = answer;
      const end = { to: now(), code, isReported: true };
      MeteredRequest.failedTransport(this.host.meter, { method, url, from }, end);
      this.listener.fail(new Error(`a poll failed with ${code}${HINTS.get(code) ?? ''}`));
    });
  }
}

function textOf(outcome: RawResponse | Error): string | { code: string } {
  if (outcome instanceof Error) return { code: errorCodeOrMessage(outcome) };
  if (outcome.status !== 200) return { code: String(outcome.status) };
  try {
    return decodedBody(outcome).toString();
  } catch (error) {
    return { code: errorCodeOrMessage(error as Error) };
  }
}
