// Waits for the page that follows an input, and gives the running step the time at which it came.
import type { Locator } from 'playwright';
import { beginActivity, outsideSteps } from '../api/scope.ts';
import { now, stamp } from '../core/clock.ts';
import type { Reached } from '../core/response.ts';
import {
  asksForKey,
  describeStuckPage,
  forwardButton,
  pageKindOf,
  showsFixation,
  turnsAway,
  type PageCues,
  type PageKind,
} from './progress.ts';
import type { SurveyReader } from './survey-reader.ts';
import type { PageView } from './view.ts';

/** A page with no question may only be on the way to one, or to an error. It counts once it has stayed for this long. */
const HOLD_MS = 450;

/** An element to wait for, so that the agent times a page that was complete before the survey's reader came. */
async function landmarkOf(reader: SurveyReader, view: PageView, cues: PageCues): Promise<Locator> {
  const { doc, id } = view.questions[0] ?? forwardButton(view, cues) ?? {};
  const clickTarget =
    doc && id !== undefined ? await outsideSteps(() => reader.locate(doc, { id })) : undefined;
  const frames = [...view.states].filter(([, { at }]) => at === null).map(([{ frame }]) => frame);
  return clickTarget?.target ?? (frames[0] ?? reader.page).locator('body');
}

/** Waits for the page after `before`, and gives the running step the time at which it came, on the page's clock. */
export async function nextPage(
  reader: SurveyReader,
  before: PageView,
  cues: PageCues,
  mayEnd: boolean,
  stuck: string,
): Promise<PageKind> {
  const wait = beginActivity('wait');
  let found: { kind: PageKind; seenAt: number; reached: Reached } | undefined;
  /** A fixation mark is the app's answer. The time for which it stays is the experiment's design. */
  let fixation: { seenAt: number; reached: Reached } | undefined;
  let isPlain = false;
  let turnedAwayAt: number | undefined;
  const isSure = (): boolean => isPlain || now() - (found?.seenAt ?? turnedAwayAt ?? Infinity) >= HOLD_MS;
  try {
    const view = await outsideSteps(() =>
      reader.until(
        before,
        (seen, cause) => {
          const kind = pageKindOf(before, seen, cues, mayEnd);
          const reached = cause ? { at: cause.at, exact: cause.isExact } : { at: now(), exact: false };
          const isTurnedAway = cues.until === undefined && turnsAway(before, seen);
          turnedAwayAt = isTurnedAway ? (turnedAwayAt ?? now()) : undefined;
          if (showsFixation(seen) && reached.at !== null) fixation ??= { seenAt: now(), reached };
          isPlain = kind === 'questions' || (kind === 'keys' && asksForKey(seen, cues));
          if (kind !== found?.kind) found = kind && { kind, seenAt: now(), reached };
        },
        isSure,
      ),
    );
    if (!found && reader.page.url().startsWith('chrome-error:'))
      throw new Error(`${stuck}. The browser shows its own error page, since the connection failed`);
    if (!found && turnedAwayAt !== undefined) throw new Error(`${stuck}. ${describeStuckPage(view, before)}`);
    if (!found)
      throw new Error(
        `${stuck} within ${reader.timeoutMs} ms. ${describeStuckPage(view, before)}${mayEnd ? '. If all is well, give "next", "keys" or "until"' : ''}`,
      );
    const { reached, seenAt } = (found.kind === 'keys' && fixation) || found;
    wait.awaited = reached;
    const landmark = reached.at === null ? await landmarkOf(reader, view, cues) : undefined;
    // The time spent on making sure of the page is no part of the response.
    const pause = beginActivity('pause');
    wait.ended = stamp();
    pause.ended = wait.ended;
    pause.began = { ...pause.began, at: seenAt };
    await landmark?.waitFor({ state: 'attached' });
    return found.kind;
  } catch (error) {
    wait.failed = true;
    throw error;
  } finally {
    wait.ended ??= stamp();
  }
}
