// The worker that loads a run's files. A run waits for nothing longer, so the command starts it ahead of need.
import { forkWorker, type WorkerLink } from './local-worker.ts';

type Print = (line: string) => void;

let claim: ((print: Print) => WorkerLink | undefined) | undefined;

/** What a process inherits, and a config can change, as dotenv does. */
function inheritance(): string {
  return JSON.stringify([process.cwd(), process.env]);
}

export function forkAhead(): void {
  const inherited = inheritance();
  let target: Print | undefined;
  let worker: WorkerLink;
  try {
    worker = forkWorker((line) => target?.(line));
  } catch {
    // The run tries again, and can then say why it cannot.
    return;
  }
  let hasEnded = !worker.pid;
  worker.onClose(() => (hasEnded = true));
  process.once('exit', () => worker.kill());
  claim = (print) => {
    if (hasEnded || inheritance() !== inherited) {
      worker.kill();
      return;
    }
    target = print;
    return worker;
  };
}

export function firstWorkerFor(print: Print): WorkerLink {
  const ahead = claim?.(print);
  claim = undefined;
  return ahead ?? forkWorker(print);
}
