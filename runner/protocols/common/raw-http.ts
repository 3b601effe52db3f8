// A protocol user's request and its response, before redirects and decompression.
import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import { brotliDecompressSync, gunzipSync, inflateSync } from 'node:zlib';

export const MAX_BODY_BYTES = 256 * 2 ** 20;
const DECODERS = new Map([
  ['gzip', gunzipSync],
  ['deflate', inflateSync],
  ['br', brotliDecompressSync],
]);

export interface RawRequest {
  method: string;
  url: URL;
  headers?: Record<string, string>;
  body?: string | Uint8Array;
  /** False to count the response's bytes and drop them. */
  keepsBody: boolean;
  /** A redirect has led it to another origin, which must not get the journey's credentials. */
  isCrossOrigin?: boolean;
  /** Is offered the response as it begins. If it returns true, reading the body is up to it, and nothing else is told. */
  takeStream?: (response: IncomingMessage) => boolean;
}

export interface RawResponse {
  status: number;
  headers: IncomingHttpHeaders;
  /** Still compressed, if it was sent so. */
  body: Buffer;
  /** When its headers came. */
  respondedAt: number;
  /** The bytes received, headers included. */
  wireBytes: number;
}

export function decodedBody({ headers, body }: RawResponse): Buffer {
  const decode = DECODERS.get(headers['content-encoding']?.toLowerCase() ?? '');
  try {
    return decode && body.length > 0 ? decode(body, { maxOutputLength: MAX_BODY_BYTES }) : body;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ERR_BUFFER_TOO_LARGE') throw error;
    throw new Error('the body unpacks to over 256 MB', { cause: error });
  }
}
