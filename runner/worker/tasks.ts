/** A set of promises that may grow while they run. `done` resolves the first time that none is left. */
export class TaskGroup {
  readonly done: Promise<void>;
  isDone = false;
  private open = 0;
  private resolve!: () => void;
  private reject!: (error: unknown) => void;

  constructor() {
    this.done = new Promise((resolve, reject) => {
      this.resolve = resolve;
      this.reject = reject;
    });
  }

  add(work: Promise<unknown>): void {
    this.open++;
    work.then(this.remove, this.reject);
  }

  private readonly remove = (): void => {
    if (--this.open > 0) return;
    this.isDone = true;
    this.resolve();
  };
}
