// The `http` that a protocol journey is given.
import type { Duration } from '../core/duration.ts';
import type { Pattern, WaitOptions } from './messages.ts';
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

/** A stream of server-sent events. */
export interface EventStream {
  /**
   * Takes the oldest event that has this name, or whose data matches this pattern, now or as soon as one comes. It gives
   * the data, parsed if it is JSON. An event with no name of its own is called `message`.
   */
  receive<Data = Unchecked>(which?: Pattern, options?: WaitOptions): Promise<Data>;
  close(): void;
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
  /** Opens a stream of server-sent events, which is closed when the visit ends. It waits up to a second for the headers. */
  events(url: string, options?: Pick<RequestOptions, 'headers' | 'name'>): Promise<EventStream>;
}
