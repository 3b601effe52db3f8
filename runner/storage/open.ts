import { Fold } from '../metrics/fold.ts';
import { UsageError } from '../model/errors.ts';
import { readLog } from './folder.ts';

/** Folds a stored run. One whose log has no end counts as interrupted. */
export async function openRun(folder: string): Promise<Fold> {
  let fold: Fold | undefined;
  for await (const event of readLog(folder)) {
    if (event?.type === 'run') fold = new Fold(event.run);
    fold?.add(event);
  }
  if (!fold)
    throw new UsageError(
      `the log in ${folder} does not begin with a run`,
      'it is damaged, or was not written by busload',
    );
  if (!fold.end) fold.add({ type: 'end', elapsedMs: fold.elapsedMs, interruptedBy: 'a kill or a crash' });
  return fold;
}
