// The worker that loads a run's journey files. Its start is the longest wait before a run, so `busload run` forks it
// before loading anything else.
import { forkWorker, type WorkerLink } from './local-worker.ts';

type Print = (line: string) => void;

let takeForked: ((print: Print) => WorkerLink | undefined) | undefined;

/** What a child process inherits. A config may change it, as dotenv does, and a worker forked earlier is then stale. */
function inheritedState(): string {
  return JSON.stringify([process.cwd(), process.env]);
}

export function forkAhead(): void {
  const inherited = inheritedState();
  let target: Print | undefined;
  let worker: WorkerLink;
  try {
    worker = forkWorker((line) => target?.(line));
  } catch {
    // The run forks again later, and reports the error then.
    return;
  }
  let hasEnded = !worker.pid;
  worker.onClose(() => (hasEnded = true));
  process.once('exit', () => worker.kill());
  takeForked = (print) => {
    if (hasEnded || inheritedState() !== inherited) {
      worker.kill();
      return;
    }
    target = print;
    return worker;
  };
}

/** Has a worker that has been asked something serve as the next first worker. The result ends it, unless it was taken. */
export function keepAhead(worker: WorkerLink): () => void {
  const inherited = inheritedState();
  const take = (): WorkerLink | undefined => {
    if (inheritedState() === inherited) return worker;
    worker.kill();
    return undefined;
  };
  takeForked = take;
  return () => {
    if (takeForked !== take) return;
    takeForked = undefined;
    worker.kill();
  };
}

/** The worker that was forked ahead, if it is still usable, and otherwise a new one. */
export function firstWorkerFor(print: Print): WorkerLink {
  const ahead = takeForked?.(print);
  takeForked = undefined;
  return ahead ?? forkWorker(print);
}
