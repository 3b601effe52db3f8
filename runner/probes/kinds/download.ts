import { once } from 'node:events';
import { get as getPlain, type IncomingMessage } from 'node:http';
import { get as getSecure } from 'node:https';
import { MAX_HEADER_BYTES } from '../../core/header-limit.ts';

const MAX_BYTES = 32e6;

const REASONS: Record<string, string> = {
  ECONNREFUSED: 'nothing is listening there',
  ENOTFOUND: 'no such host',
};

/** The body of a 200 answer, and when it began to come. It follows no redirect: a password goes to its own host only. */
export async function download(url: URL, signal: AbortSignal): Promise<{ body: string; atMs: number }> {
  const get = url.protocol === 'https:' ? getSecure : getPlain;
  // A new connection each time, since the server may close a kept one just as a request goes out.
  const request = get(url, {
    signal,
    agent: false,
    maxHeaderSize: MAX_HEADER_BYTES,
    headers: { accept: 'text/plain, */*' },
  });
  try {
    const [response] = (await once(request, 'response')) as [IncomingMessage];
    const atMs = performance.now();
    if (response.statusCode !== 200) throw new Error(`it answered with status ${response.statusCode}`);
    let body = '';
    for await (const text of response.setEncoding('utf8')) {
      body += text as string;
      if (body.length > MAX_BYTES) throw new Error(`its answer is over ${MAX_BYTES / 1e6} MB`);
    }
    return { body, atMs };
  } catch (error) {
    request.on('error', () => undefined).destroy();
    const { code = '', message } = error as NodeJS.ErrnoException;
    throw new Error(REASONS[code] ?? (message || code), { cause: error });
  }
}
