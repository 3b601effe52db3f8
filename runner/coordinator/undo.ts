import { describeError } from '../core/failure.ts';

/** Registers a cleanup. */
export type Defer = (undo: () => unknown) => void;

/** Whatever `work` defers is undone in reverse when it ends, however it ends. */
export async function withUndo<Value>(
  print: (line: string) => void,
  work: (defer: Defer) => Promise<Value>,
): Promise<Value> {
  const undos: (() => unknown)[] = [];
  try {
    return await work((undo) => undos.push(undo));
  } finally {
    for (let undo = undos.pop(); undo; undo = undos.pop()) {
      try {
        await undo();
      } catch (error) {
        print(`Cleaning up failed: ${describeError(error)}`);
      }
    }
  }
}
