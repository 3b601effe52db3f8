// Makes sure of a survey's end. Many apps give thanks before their server has the answers, and take it back if it refuses.
import { now, sleep } from '../core/clock.ts';
import type { SurveyContext } from './answer-page.ts';
import {
  describeStuckPage,
  showsError,
  pageKindOf,
  turnsAway,
  type PageCues,
  type PageKind,
} from './progress.ts';
import type { PageView } from './view.ts';

const POLL_MS = 50;

/** Stays until the server has answered what the page sent after `since`. If it had to wait, returns the page as it was before. */
async function awaitServer(survey: SurveyContext, since: number): Promise<PageView | undefined> {
  // Calls that begin from now on are not awaited, or a page that polls would never be left.
  const waits = survey.openWaits().filter(({ from }) => from >= since);
  if (waits.length === 0) return undefined;
  const thanks = await survey.reader.look();
  const deadline = now() + survey.reader.timeoutMs;
  await survey.idle(async () => {
    while (waits.some(({ to }) => to === undefined) && now() < deadline) await sleep(POLL_MS);
    await survey.reader.calm(undefined);
  });
  return thanks;
}

/** A person reads the thanks, and so sees a second part that follows them, or word that the answers were lost. */
export async function afterThanks(
  survey: SurveyContext,
  before: PageView,
  cues: PageCues,
  pressedAt: number,
): Promise<PageKind> {
  const { reader } = survey;
  const address = reader.page.url();
  const thanks = await awaitServer(survey, pressedAt);
  if (cues.until === undefined) await survey.think();
  else if (!thanks) return 'end';
  const view = await reader.look();
  const kind = pageKindOf(before, view, cues, true);
  if (kind && kind !== 'end') {
    // Many surveys move on from their thanks to some other page.
    return reader.page.url() === address && cues.until === undefined ? kind : 'end';
  }
  if (showsError(thanks ?? before, view) || (cues.until === undefined && turnsAway(before, view)))
    throw new Error(`The survey gave thanks, and then an error. ${describeStuckPage(view, before)}`);
  const isBack = view.questions.some(({ key }) => before.questions.some((one) => one.key === key));
  if (isBack && !kind)
    throw new Error(
      `The survey gave thanks, and then went back to its last page. ${describeStuckPage(view, before)}`,
    );
  return 'end';
}
