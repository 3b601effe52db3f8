/** A fault in what the user gave, found before any load. The CLI prints it without a stack and exits 2. */
export class UsageError extends Error {
  override name = 'UsageError';
  /** The way out. */
  readonly hint: string | undefined;

  constructor(message: string, hint?: string) {
    super(message);
    this.hint = hint;
  }
}

export function messageOf(thrown: unknown): string {
  return thrown instanceof Error ? thrown.message : String(thrown);
}
