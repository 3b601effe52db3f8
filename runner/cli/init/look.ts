import { withPage } from '../../chromium/trial.ts';
import { SurveyReader } from '../../survey/survey-reader.ts';
import { stageOf } from '../../survey/progress.ts';
import { viewOf } from '../../survey/view.ts';
import type { Kind } from './templates.ts';

/** After the page has loaded, for the app to draw its first screen. */
const PATIENCE_MS = 3000;

/** Opens the app once, and presses nothing. It throws if the app does not answer. */
export function kindOfApp(url: string, browser: string): Promise<Kind> {
  return withPage(browser, async (page) => {
    await page.goto(url);
    const eyes = new SurveyReader(page, PATIENCE_MS);
    let view = await eyes.look('follow');
    const isSurvey = (): boolean => stageOf(viewOf(new Map()), view, {}, false) !== undefined;
    await eyes.until(view, (seen) => (view = seen), isSurvey);
    return isSurvey() ? 'survey' : 'page';
  });
}
