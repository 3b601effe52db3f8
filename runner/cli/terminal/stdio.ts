// Guards this process's output from the config and its hooks, which are the user's code and run here.

/** Errors that nothing awaited, from outside busload's own code. */
export const unawaitedErrors: unknown[] = [];

const realWrite = process.stdout.write.bind(process.stdout);

/** From now on, whatever else is printed goes to stderr. */
export function reserveStdout(): void {
  process.stdout.write = process.stderr.write.bind(process.stderr);
}

export function printJson(value: unknown, indent?: number): void {
  realWrite(`${JSON.stringify(value, null, indent)}\n`);
}

export async function flushOutput(): Promise<void> {
  await Promise.all(
    [realWrite, process.stderr.write.bind(process.stderr)].map(
      (write) => new Promise((resolve) => write('', resolve)),
    ),
  );
}
