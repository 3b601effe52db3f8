// One HTTP request and its answer. It measures nothing, and follows no redirect.
import { request, type ClientRequest, type IncomingHttpHeaders, type IncomingMessage } from 'node:http';
import { brotliDecompressSync, gunzipSync, inflateSync } from 'node:zlib';
import type { Visitor } from './visitor.ts';

const MAX_BODY_BYTES = 256 * 2 ** 20;
const DECODERS = new Map([
  ['gzip', gunzipSync],
  ['deflate', inflateSync],
  ['br', brotliDecompressSync],
]);

export interface Question {
  method: string;
  url: URL;
  headers?: Record<string, string>;
  body?: string | Uint8Array;
  keepsBody: boolean;
  /** A redirect has led it to another origin. */
  isAway?: boolean;
}

export interface Answer {
  status: number;
  headers: IncomingHttpHeaders;
  /** As it travelled. */
  body: Buffer;
  /** With the headers. */
  wireBytes: number;
}

export function decodedBody({ headers, body }: Answer): Buffer {
  const decode = DECODERS.get(headers['content-encoding']?.toLowerCase() ?? '');
  try {
    return decode && body.length > 0 ? decode(body, { maxOutputLength: MAX_BODY_BYTES }) : body;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ERR_BUFFER_TOO_LARGE') throw error;
    throw new Error('the body unpacks to over 256 MB', { cause: error });
  }
}

export class Exchange {
  private request: ClientRequest | undefined;

  /** `done` is called once, unless the exchange is cancelled. */
  constructor(
    private readonly visitor: Visitor,
    private readonly question: Question,
    private done: ((outcome: Answer | Error) => void) | undefined,
  ) {
    this.send();
  }

  cancel(): void {
    this.done = undefined;
    this.request?.destroy();
  }

  private send(): void {
    const { method, url, headers, body, isAway } = this.question;
    const all = Object.assign(
      this.visitor.headersFor(url, method !== 'GET' && method !== 'HEAD', isAway),
      headers,
    );
    all.accept ??= '*/*';
    // Node gives the body of a DELETE no length by itself.
    if (body !== undefined) all['content-length'] = String(Buffer.byteLength(body));
    const sent = (this.request = request({
      agent: this.visitor.agentFor(url),
      protocol: url.protocol,
      host: url.hostname.replace(/^\[|\]$/g, ''),
      port: url.port,
      path: url.pathname + url.search,
      method,
      headers: all,
    }));
    let [readBefore, wasUsed, isAnswered] = [0, false, false];
    sent.on('socket', ({ bytesRead }) => ([readBefore, wasUsed] = [bytesRead, bytesRead > 0]));
    sent.on('response', (response) => {
      isAnswered = true;
      this.receive(response, readBefore);
    });
    sent.on('error', (error: NodeJS.ErrnoException) => {
      // The server may close an idle connection just as it is used again. Browsers then take another, and so must we.
      const wasStale = wasUsed && !isAnswered && (error.code === 'ECONNRESET' || error.code === 'EPIPE');
      if (wasStale && this.done) this.send();
      else this.finish(error);
    });
    sent.end(body);
  }

  private receive(response: IncomingMessage, readBefore: number): void {
    const { socket, headers, statusCode: status = 0 } = response;
    if (headers['set-cookie']) this.visitor.keepCookies(headers['set-cookie'], this.question.url);
    const chunks: Buffer[] = [];
    let length = 0;
    response.on('data', (chunk: Buffer) => {
      if (!this.question.keepsBody) return;
      if ((length += chunk.length) <= MAX_BODY_BYTES) chunks.push(chunk);
      else response.destroy(new Error('the body is over 256 MB; http.assets() keeps none of it'));
    });
    response.on('error', (error) => this.finish(error));
    response.on('end', () => {
      this.finish({ status, headers, body: Buffer.concat(chunks), wireBytes: socket.bytesRead - readBefore });
    });
  }

  private finish(outcome: Answer | Error): void {
    const { done } = this;
    this.done = this.request = undefined;
    if (done && !(outcome instanceof Error && this.visitor.isShortage(outcome))) done(outcome);
  }
}
