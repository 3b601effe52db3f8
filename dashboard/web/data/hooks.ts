// Hooks for async requests, and for the state that the URL holds.
import { useEffect, useState } from 'preact/hooks';
import { messageOf } from '../../../runner/core/errors.ts';
import type { Range } from '../../../runner/core/view.ts';
import { toQuery } from './source.ts';

export interface AsyncResult<Value> {
  /** The latest answer, which stays until the next has come. */
  value?: Value;
  error?: string;
}

/** The result of an async request, which is made again when the inputs change. */
export function useAsync<Value>(
  ask: () => Promise<Value> | undefined,
  inputs: unknown[],
): AsyncResult<Value> {
  const [answer, setAnswer] = useState<AsyncResult<Value>>({});
  useEffect(() => {
    let isWanted = true;
    Promise.resolve(ask()).then(
      (value) => isWanted && setAnswer({ value }),
      (error: unknown) => isWanted && setAnswer({ error: messageOf(error) }),
    );
    return () => {
      isWanted = false;
    };
  }, inputs);
  return answer;
}

/** What the reader looks at stands in the URL, so that a reload, the back button and a sent link all work. */
export function useUrlState(): URLSearchParams {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const follow = (): void => setHash(location.hash);
    addEventListener('hashchange', follow);
    return () => removeEventListener('hashchange', follow);
  }, []);
  return new URLSearchParams(hash.slice(1));
}

export function linkTo(place: Record<string, string | number | undefined>): string {
  // A bare # would scroll to the top.
  return `#${toQuery(place) || '-'}`;
}

/** A link to this page with some of its state changed. */
export function linkWith(changes: Record<string, string | number | undefined>): string {
  const place = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  return linkTo({ ...place, '-': undefined, ...changes });
}

export function chooseRange(range: Range | undefined): void {
  location.hash = linkWith({ from: range?.from, to: range?.to });
}

/** The chosen range, widened to multiples of `snapSeconds` and cut off at the run's last second. */
export function useRange(snapSeconds: number, endSecond: number): Range | undefined {
  const place = useUrlState();
  const from = Math.floor(Number(place.get('from') ?? NaN) / snapSeconds) * snapSeconds;
  const to = Math.min(endSecond, Math.ceil(Number(place.get('to') ?? NaN) / snapSeconds) * snapSeconds);
  return from >= 0 && from < to ? { from, to } : undefined;
}
