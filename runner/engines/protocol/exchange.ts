// One HTTP request and its response. It measures nothing, and follows no redirect.
// It uses node:http and not undici, since each visit has its own connections, and undici's cost more to make: a user
// with one open connection holds 35 KB of heap against 16 KB, and a visit of two requests takes a fifth more CPU.
import { request, type Agent, type ClientRequest, type IncomingMessage } from 'node:http';
import { now } from '../../core/clock.ts';
import { MAX_BODY_BYTES, type RawRequest, type RawResponse } from '../../protocols/common/raw-http.ts';
import type { Visitor } from './visitor.ts';

export class HttpExchange {
  private sent: ClientRequest | undefined;

  /** `done` is called once, unless the exchange is cancelled. */
  constructor(
    private readonly visitor: Visitor,
    private readonly request: RawRequest,
    private done: ((outcome: RawResponse | Error) => void) | undefined,
  ) {
    this.send();
  }

  cancel(): void {
    this.done = undefined;
    this.sent?.destroy();
  }

  private send(): void {
    const { method, url, headers, body, isCrossOrigin } = this.request;
    const all = Object.assign(
      this.visitor.headersFor(url, method !== 'GET' && method !== 'HEAD', isCrossOrigin),
      headers,
    );
    all.accept ??= '*/*';
    // Node gives the body of a DELETE no length by itself.
    if (body !== undefined) all['content-length'] = String(Buffer.byteLength(body));
    const sent = request({
      agent: this.visitor.poolFor(url) as unknown as Agent,
      protocol: url.protocol,
      host: url.hostname.replace(/^\[|\]$/g, ''),
      port: url.port,
      path: url.pathname + url.search,
      method,
      headers: all,
    });
    this.sent = sent;
    /** What the connection had received for earlier requests. */
    let readBefore = 0;
    let isAnswered = false;
    sent.on('socket', ({ bytesRead }) => {
      readBefore = bytesRead;
    });
    sent.on('response', (response) => {
      isAnswered = true;
      this.receive(response, readBefore);
    });
    sent.on('error', (error: NodeJS.ErrnoException) => {
      // The server may close an idle connection just as it is used again. Browsers then take another, and so must we.
      const wasStale =
        readBefore > 0 && !isAnswered && (error.code === 'ECONNRESET' || error.code === 'EPIPE');
      if (wasStale && this.done) this.send();
      else this.finish(error);
    });
    sent.end(body);
  }

  private receive(response: IncomingMessage, readBefore: number): void {
    const { socket, headers, statusCode: status = 0 } = response;
    if (headers['set-cookie']) this.visitor.keepCookies(headers['set-cookie'], this.request.url);
    if (this.request.takeStream?.(response)) {
      this.done = undefined;
      return;
    }
    const respondedAt = now();
    const chunks: Buffer[] = [];
    let length = 0;
    response.on('data', (chunk: Buffer) => {
      if (!this.request.keepsBody) return;
      length += chunk.length;
      if (length <= MAX_BODY_BYTES) chunks.push(chunk);
      else response.destroy(new Error('the body is over 256 MB; http.assets() keeps none of it'));
    });
    response.on('error', (error) => this.finish(error));
    response.on('end', () => {
      this.finish({
        status,
        headers,
        respondedAt,
        body: Buffer.concat(chunks),
        wireBytes: socket.bytesRead - readBefore,
      });
    });
  }

  private finish(outcome: RawResponse | Error): void {
    const { done } = this;
    this.done = undefined;
    this.sent = undefined;
    if (done && !(outcome instanceof Error && this.visitor.isShortage(outcome))) done(outcome);
  }
}
