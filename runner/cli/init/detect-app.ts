import { withPage } from '../../chromium/with-page.ts';
import { SurveyReader } from '../../survey/survey-reader.ts';
import { pageKindOf } from '../../survey/progress.ts';
import { viewOf } from '../../survey/view.ts';
import type { Kind } from './templates.ts';

/** Time allowed, after the page has loaded, for the app to draw its first screen. */
const FIRST_SCREEN_MS = 3000;

/** Opens the app once, and presses nothing. It throws if the app does not answer. */
export function kindOfApp(url: string, browser: string): Promise<Kind> {
  return withPage(browser, async (page) => {
    await page.goto(url);
    const reader = new SurveyReader(page, FIRST_SCREEN_MS);
    let view = await reader.look('follow');
    const isSurvey = (): boolean => pageKindOf(viewOf(new Map()), view, {}, false) !== undefined;
    await reader.until(view, (seen) => (view = seen), isSurvey);
    return isSurvey() ? 'survey' : 'page';
  });
}
