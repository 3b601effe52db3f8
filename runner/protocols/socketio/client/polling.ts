// Engine.IO's long polling: one GET that waits for the server's packets, and one POST at a time for the client's.
import { now, valueWithin } from '../../../core/clock.ts';
import { formatDuration } from '../../../core/format.ts';
import type { Cancellable, ClientHost } from '../../common/client.ts';
import { randomBits } from '../../common/random-bits.ts';
import { decodedBody, type RawRequest, type RawResponse } from '../../common/raw-http.ts';
import { errorCodeOrMessage } from '../../common/socket-errors.ts';
import { CLOSE_PACKET } from '../../http/engineio.ts';
import { MeteredRequest } from '../../http/meter.ts';

const SEND_HEADERS = { 'content-type': 'text/plain;charset=UTF-8' };
/** How long the server gets to take the closing packet. */
const CLOSE_WAIT_MS = 1000;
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
  private postTimer: NodeJS.Timeout | undefined;
  private isClosed = false;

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
    const { timeoutMs } = this.host.settings;
    const expire = (): void =>
      this.listener.fail(new Error(`a POST got no answer within ${formatDuration(timeoutMs)}`));
    this.postTimer = setTimeout(expire, timeoutMs);
    this.post = this.request('POST', body, () => {
      clearTimeout(this.postTimer);
      this.post = undefined;
      this.listener.posted();
    });
  }

  /** A server would hold the session until its pings time out, so `mustTell` it if it still has one. */
  async close(mustTell: boolean): Promise<void> {
    this.isClosed = true;
    clearTimeout(this.postTimer);
    this.post?.cancel();
    if (mustTell) {
      const told = new Promise((resolve) => {
        this.post = this.host.requestUnmeasured(this.requestOf('POST', CLOSE_PACKET), resolve);
      });
      await valueWithin(CLOSE_WAIT_MS, told);
    }
    this.poll?.cancel();
    this.post?.cancel();
  }

  private requestOf(method: string, body: string | undefined): RawRequest {
    // As in a browser, the last parameter keeps caches from answering.
    const url = new URL(`${this.url.href}&t=${randomBits().toString(36)}`);
    return { method, url, body, headers: body === undefined ? undefined : SEND_HEADERS, keepsBody: true };
  }

  private request(method: string, body: string | undefined, then: (body: string) => void): Cancellable {
    const from = now();
    const request = this.requestOf(method, body);
    return this.host.requestUnmeasured(request, (outcome) => {
      if (this.isClosed) return;
      const answer = textOf(outcome);
      if (typeof answer === 'string') {
        then(answer);
        return;
      }
      const { code } = answer;
      const end = { to: now(), code, isReported: true };
      MeteredRequest.failedTransport(this.host.meter, { method, url: request.url, from }, end);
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
