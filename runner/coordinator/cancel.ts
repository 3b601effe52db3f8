// Stopping a run that has not yet sent any load.

/** The run was stopped before there was any load, so it has no results. */
export class Cancelled extends Error {
  override name = 'AbortError';

  constructor(message = 'the run was stopped before it began') {
    super(message);
  }
}

/** Settles as `work` does, but rejects with `Cancelled` as soon as `signal` is aborted. The work itself goes on. */
export function unlessStopped<Value>(signal: AbortSignal, work: Value | Promise<Value>): Promise<Value> {
  return new Promise((resolve, reject) => {
    const cancel = (): void => reject(new Cancelled());
    if (signal.aborted) cancel();
    signal.addEventListener('abort', cancel);
    void Promise.resolve(work)
      .then(resolve, reject)
      .then(() => signal.removeEventListener('abort', cancel));
  });
}
