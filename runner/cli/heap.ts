import { setFlagsFromString } from 'node:v8';

const SETTLED_MS = 60_000;

/**
 * V8 doubles its young generation once enough has survived in it, however slowly, and lets the old one grow to four
 * times what is live. In a long run that looks like a leak, and takes some 50 MB from the browsers.
 */
export function keepHeapLevel(): void {
  const settle = (): void =>
    ['--semi-space-growth-factor=1', '--heap-growing-percent=20', '--optimize-for-size'].forEach(
      setFlagsFromString,
    );
  setTimeout(settle, SETTLED_MS).unref();
}
