import { constants } from 'node:os';

/** `npx` and `npm start` pass on a Ctrl-C that the terminal has already delivered, so it comes twice. */
const ECHO_MS = 1000;

export interface Interruption {
  /** Aborted by the first signal, with its name; `force` by a second one. */
  signal: AbortSignal;
  force: AbortSignal;
}

export function trapSignals(say: (line: string) => void): Interruption {
  const first = new AbortController();
  const second = new AbortController();
  let lastAt = 0;
  // SIGBREAK is Ctrl-Break on Windows.
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGBREAK']) {
    process.on(name, () => {
      if (first.signal.aborted && performance.now() - lastAt < ECHO_MS) return;
      lastAt = performance.now();
      if (second.signal.aborted) process.exit(signalExitCode(first.signal));
      if (first.signal.aborted) {
        second.abort();
        return;
      }
      say('Stopping…');
      first.abort(name);
    });
  }
  return { signal: first.signal, force: second.signal };
}

export function signalExitCode({ reason }: AbortSignal): number {
  // A run stopped from the dashboard ends as if by Ctrl-C.
  return 128 + (constants.signals[reason as NodeJS.Signals] ?? constants.signals.SIGINT);
}
