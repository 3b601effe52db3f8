import { setFlagsFromString } from 'node:v8';

const SETTLED_MS = 60_000;
const CHECK_MS = 5000;
/** A share of one core. Above it, the CPU that a small heap costs matters more than the memory. */
const BUSY = 0.15;
const FLAGS = {
  level: '--semi-space-growth-factor=1 --heap-growing-percent=20 --optimize-for-size',
  usual: '--semi-space-growth-factor=2 --heap-growing-percent=0 --no-optimize-for-size',
};

/**
 * V8 doubles its young generation once enough has survived in it, however slowly, and lets the old one grow to four
 * times what is live. In a long run that looks like a leak, and takes some 50 MB from the browsers.
 */
export function keepHeapLevel(): void {
  let before = process.cpuUsage();
  let mode = 'usual';
  const check = (): void => {
    const { user, system } = process.cpuUsage(before);
    before = process.cpuUsage();
    const isQuiet = performance.now() > SETTLED_MS && (user + system) / 1000 < BUSY * CHECK_MS;
    const wanted = isQuiet ? 'level' : 'usual';
    if (wanted !== mode) FLAGS[wanted].split(' ').forEach(setFlagsFromString);
    mode = wanted;
  };
  setInterval(check, CHECK_MS).unref();
}
