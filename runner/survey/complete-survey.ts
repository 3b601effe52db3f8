// Goes through a survey page by page, and times each turn.
import type { Locator } from 'playwright';
import type { Step } from '../api/journey.ts';
import { now, stamp } from '../core/clock.ts';
import type { Answered, SurveyOptions } from '../api/person.ts';
import { beginActivity, scopes } from '../api/scope.ts';
import type { Reached } from '../core/response.ts';
import { afterThanks } from './ending.ts';
import type { SurveyReader } from './survey-reader.ts';
import { Sheet, type Sitting } from './answer-page.ts';
import { describe, forwardButton, hasEnded, stageOf, turnsAway, type Signs, type Stage } from './progress.ts';
import { quoted, viewOf, type View } from './view.ts';

const MAX_PAGES = 150;
/** A page with no question may be a stage on the way to one, or to an error. It is believed after this long. */
const HOLD_MS = 450;
const NOTHING = viewOf(new Map());

/** Runs calls that the steps must not take for waits of their own. */
export function unseen<Value>(calls: () => Promise<Value>): Promise<Value> {
  const scope = scopes.getStore();
  return scopes.run(scope && { ...scope, steps: [] }, calls);
}

/** A document that was already there when its reader came can be dated by the agent, which saw it from the start. */
async function witnessOf(eyes: SurveyReader, view: View, signs: Signs): Promise<Locator> {
  const { doc, id } = view.questions[0] ?? forwardButton(view, signs) ?? {};
  const aim = doc && id !== undefined ? await unseen(() => eyes.aim(doc, { id })) : undefined;
  const frames = [...view.sights].filter(([, { at }]) => at === null).map(([{ frame }]) => frame);
  return aim?.target ?? (frames[0] ?? eyes.page).locator('body');
}

/** Waits for the page after `before`, and tells the running step when it came, on the page's clock. */
async function nextPage(
  eyes: SurveyReader,
  before: View,
  signs: Signs,
  mayEnd: boolean,
  stuck: string,
): Promise<Stage> {
  const wait = beginActivity('wait');
  let found: { stage: Stage; heardAt: number; reached: Reached } | undefined;
  let turnedAwayAt: number | undefined;
  const isSure = (): boolean =>
    found?.stage === 'questions' || now() - (found?.heardAt ?? turnedAwayAt ?? Infinity) >= HOLD_MS;
  try {
    const view = await unseen(() =>
      eyes.until(
        before,
        (seen, cause) => {
          const stage = stageOf(before, seen, signs, mayEnd);
          const reached = cause ? { at: cause.at, exact: cause.isExact } : { at: now(), exact: false };
          const isTurnedAway = signs.until === undefined && turnsAway(before, seen);
          turnedAwayAt = isTurnedAway ? (turnedAwayAt ?? now()) : undefined;
          if (stage !== found?.stage) found = stage && { stage, heardAt: now(), reached };
        },
        isSure,
      ),
    );
    if (!found && turnedAwayAt !== undefined) throw new Error(`${stuck}. ${describe(view, before)}`);
    if (!found)
      throw new Error(
        `${stuck} within ${eyes.timeoutMs} ms. ${describe(view, before)}${mayEnd ? '. If all is well, give "next" or "until"' : ''}`,
      );
    wait.awaited = found.reached;
    const witness = found.reached.at === null ? await witnessOf(eyes, view, signs) : undefined;
    // Making sure was not waiting.
    const pause = beginActivity('pause');
    pause.ended = wait.ended = stamp();
    pause.began = { ...pause.began, at: found.heardAt };
    await witness?.waitFor({ state: 'attached' });
    return found.stage;
  } catch (error) {
    wait.failed = true;
    throw error;
  } finally {
    wait.ended ??= stamp();
  }
}

/** Answers until there is a button to press. Undefined if the survey ended by itself, as some do at their last answer. */
async function finishPage(
  sheet: Sheet,
  eyes: SurveyReader,
  signs: Signs,
  number: number,
): Promise<View | undefined> {
  for (;;) {
    let view = await sheet.fill();
    const first = sheet.first ?? view;
    const isOver = (): boolean => sheet.answered.length > 0 && hasEnded(first, view, signs);
    const canGoOn = (): boolean =>
      sheet.pending(view) !== undefined || forwardButton(view, signs)?.isEnabled === true;
    if (canGoOn()) return view;
    await eyes.until(
      view,
      (seen) => (view = seen),
      () => isOver() || canGoOn(),
    );
    if (canGoOn()) continue;
    if (isOver()) return undefined;
    throw new Error(
      `Stuck on page ${number}: no button leads on. ${describe(view, first)}. Name it with "next", or the end with "until"`,
    );
  }
}

export async function completeSurvey(
  sitting: Sitting,
  step: Step,
  url: string | undefined,
  options: SurveyOptions,
): Promise<Answered[]> {
  const { eyes } = sitting;
  const answered: Answered[] = [];
  let stage = await step(url === undefined ? 'first page' : 'open', async () => {
    const response = url === undefined ? null : await eyes.page.goto(url, { waitUntil: 'commit' });
    if (response && response.status() >= 400)
      throw new Error(`The survey's address answers with status ${response.status()}`);
    return nextPage(eyes, NOTHING, options, false, 'No question, and no button that starts a survey, came');
  });
  for (let number = 1; stage !== 'end'; number++) {
    if (number > MAX_PAGES)
      throw new Error(`The survey has not ended after ${MAX_PAGES} pages. Does it go in a circle?`);
    await options.eachPage?.(number);
    const sheet = new Sheet({ ...sitting, randomFor: (key) => sitting.randomFor(`${number} ${key}`) });
    const before = await finishPage(sheet, eyes, options, number);
    answered.push(...sheet.answered);
    const button = before && forwardButton(before, options);
    if (!button) break;
    const aim = await eyes.aim(button.doc, { id: button.id, keepsFollowing: true });
    const target =
      aim?.target ?? button.doc.frame.getByRole(button.isLink ? 'link' : 'button', { name: button.label });
    const mayEnd = answered.length > 0 || options.until !== undefined;
    const pressedAt = now();
    stage = await step(`${button.label.slice(0, 40)} (page ${number})`, async () => {
      await target.click();
      return nextPage(
        eyes,
        before,
        options,
        mayEnd,
        `Stuck on page ${number}: neither a new page nor the end came after ${quoted(button.label)}`,
      );
    });
    if (stage === 'end') stage = await afterThanks(sitting, before, options, pressedAt);
  }
  // Stops the readers from following.
  await eyes.look();
  return answered;
}
