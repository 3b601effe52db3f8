// Goes through a survey page by page, and times each turn.
import type { Locator } from 'playwright';
import type { Step } from '../api/journey.ts';
import { now, stamp } from '../core/clock.ts';
import type { Answered, SurveyOptions } from '../api/person.ts';
import { beginActivity, scopes } from '../api/scope.ts';
import type { Reached } from '../core/response.ts';
import { afterThanks } from './ending.ts';
import type { SurveyReader } from './survey-reader.ts';
import { PageAnswerer, type SurveyContext } from './answer-page.ts';
import {
  describeStuckPage,
  forwardButton,
  hasEnded,
  pageKindOf,
  turnsAway,
  type PageCues,
  type PageKind,
} from './progress.ts';
import { quoted, viewOf, type PageView } from './view.ts';

const MAX_PAGES = 150;
/** A page with no question may only be on the way to one, or to an error. It counts once it has stayed for this long. */
const HOLD_MS = 450;
const NOTHING = viewOf(new Map());

/** Runs calls that the steps must not take for waits of their own. */
export function outsideSteps<Value>(calls: () => Promise<Value>): Promise<Value> {
  const scope = scopes.getStore();
  return scopes.run(scope && { ...scope, steps: [] }, calls);
}

/** An element to wait for, so that the agent times a page that was complete before the survey's reader came. */
async function landmarkOf(reader: SurveyReader, view: PageView, cues: PageCues): Promise<Locator> {
  const { doc, id } = view.questions[0] ?? forwardButton(view, cues) ?? {};
  const clickTarget =
    doc && id !== undefined ? await outsideSteps(() => reader.locate(doc, { id })) : undefined;
  const frames = [...view.states].filter(([, { at }]) => at === null).map(([{ frame }]) => frame);
  return clickTarget?.target ?? (frames[0] ?? reader.page).locator('body');
}

/** Waits for the page after `before`, and gives the running step the time at which it came, on the page's clock. */
async function nextPage(
  reader: SurveyReader,
  before: PageView,
  cues: PageCues,
  mayEnd: boolean,
  stuck: string,
): Promise<PageKind> {
  const wait = beginActivity('wait');
  let found: { kind: PageKind; seenAt: number; reached: Reached } | undefined;
  let turnedAwayAt: number | undefined;
  const isSure = (): boolean =>
    found?.kind === 'questions' || now() - (found?.seenAt ?? turnedAwayAt ?? Infinity) >= HOLD_MS;
  try {
    const view = await outsideSteps(() =>
      reader.until(
        before,
        (seen, cause) => {
          const kind = pageKindOf(before, seen, cues, mayEnd);
          const reached = cause ? { at: cause.at, exact: cause.isExact } : { at: now(), exact: false };
          const isTurnedAway = cues.until === undefined && turnsAway(before, seen);
          turnedAwayAt = isTurnedAway ? (turnedAwayAt ?? now()) : undefined;
          if (kind !== found?.kind) found = kind && { kind, seenAt: now(), reached };
        },
        isSure,
      ),
    );
    if (!found && turnedAwayAt !== undefined) throw new Error(`${stuck}. ${describeStuckPage(view, before)}`);
    if (!found)
      throw new Error(
        `${stuck} within ${reader.timeoutMs} ms. ${describeStuckPage(view, before)}${mayEnd ? '. If all is well, give "next" or "until"' : ''}`,
      );
    wait.awaited = found.reached;
    const landmark = found.reached.at === null ? await landmarkOf(reader, view, cues) : undefined;
    // The time spent on making sure of the page is no part of the response.
    const pause = beginActivity('pause');
    wait.ended = stamp();
    pause.ended = wait.ended;
    pause.began = { ...pause.began, at: found.seenAt };
    await landmark?.waitFor({ state: 'attached' });
    return found.kind;
  } catch (error) {
    wait.failed = true;
    throw error;
  } finally {
    wait.ended ??= stamp();
  }
}

/** Answers until there is a button to press. Undefined if the survey ended by itself, as some do at their last answer. */
async function finishPage(
  answerer: PageAnswerer,
  reader: SurveyReader,
  cues: PageCues,
  number: number,
): Promise<PageView | undefined> {
  for (;;) {
    let view = await answerer.fill();
    const first = answerer.first ?? view;
    const isOver = (): boolean => answerer.answered.length > 0 && hasEnded(first, view, cues);
    const canGoOn = (): boolean =>
      answerer.pending(view) !== undefined || forwardButton(view, cues)?.isEnabled === true;
    if (canGoOn()) return view;
    await reader.until(
      view,
      (seen) => (view = seen),
      () => isOver() || canGoOn(),
    );
    if (canGoOn()) continue;
    if (isOver()) return undefined;
    throw new Error(
      `Stuck on page ${number}: no button leads on. ${describeStuckPage(view, first)}. Name it with "next", or the end with "until"`,
    );
  }
}

export async function completeSurvey(
  survey: SurveyContext,
  step: Step,
  url: string | undefined,
  options: SurveyOptions,
): Promise<Answered[]> {
  const { reader } = survey;
  const answered: Answered[] = [];
  let kind = await step(url === undefined ? 'first page' : 'open', async () => {
    const response = url === undefined ? null : await reader.page.goto(url, { waitUntil: 'commit' });
    if (response && response.status() >= 400)
      throw new Error(`The survey's address answers with status ${response.status()}`);
    return nextPage(reader, NOTHING, options, false, 'No question, and no button that starts a survey, came');
  });
  for (let number = 1; kind !== 'end'; number++) {
    if (number > MAX_PAGES)
      throw new Error(`The survey has not ended after ${MAX_PAGES} pages. Does it go in a circle?`);
    await options.eachPage?.(number);
    const answerer = new PageAnswerer({
      ...survey,
      randomFor: (key) => survey.randomFor(`${number} ${key}`),
    });
    const before = await finishPage(answerer, reader, options, number);
    answered.push(...answerer.answered);
    const button = before && forwardButton(before, options);
    if (!button) break;
    const clickTarget = await reader.locate(button.doc, { id: button.id, keepsFollowing: true });
    const target =
      clickTarget?.target ??
      button.doc.frame.getByRole(button.isLink ? 'link' : 'button', { name: button.label });
    const mayEnd = answered.length > 0 || options.until !== undefined;
    const pressedAt = now();
    kind = await step(`${button.label.slice(0, 40)} (page ${number})`, async () => {
      await target.click();
      return nextPage(
        reader,
        before,
        options,
        mayEnd,
        `Stuck on page ${number}: neither a new page nor the end came after ${quoted(button.label)}`,
      );
    });
    if (kind === 'end') kind = await afterThanks(survey, before, options, pressedAt);
  }
  // Stops the readers from following.
  await reader.look();
  return answered;
}
