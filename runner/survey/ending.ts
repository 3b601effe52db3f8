// Makes sure of a survey's end. Many apps give thanks before their server has the answers, and take it back if it refuses.
import { now, sleep } from '../core/clock.ts';
import type { Sitting } from './answer-page.ts';
import { describe, showsTrouble, stageOf, turnsAway, type Signs, type Stage } from './progress.ts';
import type { View } from './view.ts';

const POLL_MS = 50;

/** Stays until the server has answered what the page sent after `since`. Gives the page as it was, if it had to. */
async function awaitServer(sitting: Sitting, since: number): Promise<View | undefined> {
  // Not what is sent later, or a page that polls would never be left.
  const waits = sitting.openWaits().filter(({ from }) => from >= since);
  if (waits.length === 0) return undefined;
  const thanks = await sitting.eyes.look();
  const deadline = now() + sitting.eyes.timeoutMs;
  await sitting.idle(async () => {
    while (waits.some(({ to }) => to === undefined) && now() < deadline) await sleep(POLL_MS);
    await sitting.eyes.calm(undefined);
  });
  return thanks;
}

/** A person reads the thanks, and so sees a second part that follows them, or word that the answers were lost. */
export async function afterThanks(
  sitting: Sitting,
  before: View,
  signs: Signs,
  pressedAt: number,
): Promise<Stage> {
  const { eyes } = sitting;
  const address = eyes.page.url();
  const thanks = await awaitServer(sitting, pressedAt);
  if (signs.until === undefined) await sitting.think();
  else if (!thanks) return 'end';
  const view = await eyes.look();
  const stage = stageOf(before, view, signs, true);
  if (stage && stage !== 'end') {
    // Many surveys move on from their thanks to some other page.
    return eyes.page.url() === address && signs.until === undefined ? stage : 'end';
  }
  if (showsTrouble(thanks ?? before, view) || (signs.until === undefined && turnsAway(before, view)))
    throw new Error(`The survey gave thanks, and then an error. ${describe(view, before)}`);
  const isBack = view.questions.some(({ key }) => before.questions.some((one) => one.key === key));
  if (isBack && !stage)
    throw new Error(`The survey gave thanks, and then went back to its last page. ${describe(view, before)}`);
  return 'end';
}
