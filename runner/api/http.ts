// The `http` that a protocol journey is given.
import type { Duration } from '../core/duration.ts';
import type { Unchecked } from './unchecked.ts';

export interface RequestOptions {
  headers?: Record<string, string>;
  /** The body, as one of these three. */
  json?: unknown;
  form?: Record<string, string>;
  body?: string | Uint8Array;
  /** Its name in the results, in place of its route. */
  name?: string;
  /** Statuses from 400 up that are expected. Any other of those rejects. */
  allow?: number[];
  /** `false` returns a redirect, instead of following it. */
  follow?: boolean;
  /** Replaces the run's `--timeout`. */
  timeout?: Duration;
}

export interface HttpResponse {
  /** After redirects. */
  url: string;
  status: number;
  /** Names are in lower case. */
  headers: Record<string, string | string[] | undefined>;
  bytes(): Uint8Array;
  text(): string;
  json<Value = Unchecked>(): Value;
}

/** Timed requests, with a browser's cookies and connections for each visit. URLs are relative to the app's. */
export interface Http {
  get(url: string, options?: RequestOptions): Promise<HttpResponse>;
  post(url: string, options?: RequestOptions): Promise<HttpResponse>;
  request(method: string, url: string, options?: RequestOptions): Promise<HttpResponse>;
  /** Gets a page, then the scripts, styles and images that its HTML names, so that a new build's names are followed. */
  page(url: string, options?: RequestOptions): Promise<HttpResponse>;
  /** Gets files side by side, and keeps none of their bytes. */
  assets(urls: string[], options?: RequestOptions): Promise<void>;
}
