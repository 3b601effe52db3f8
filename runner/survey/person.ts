// A browser journey's `person`: answers surveys, types, watches videos and leaves. api/person.ts documents it.
import type { Locator, Page } from 'playwright';
import type { Random, Step } from '../api/journey.ts';
import { recordingDraws } from '../api/record-draws.ts';
import type { AnswerOptions, Person } from '../api/person.ts';
import type { LobbyOptions } from '../api/multiplayer.ts';
import { outsideSteps } from '../api/scope.ts';
import { createRandom } from '../api/random.ts';
import type { Meter } from '../core/meter.ts';
import { parseDuration } from '../core/duration.ts';
import { drawFactor, drawPause, parsePause, type PauseSpec } from '../schedule/pause.ts';
import type { Pause } from '../core/plan.ts';
import type { RandomSource } from '../schedule/seeds.ts';
import { SurveyReader } from './survey-reader.ts';
import { ControlInput } from './input.ts';
import { Overrides } from './overrides.ts';
import { completeSurvey } from './complete-survey.ts';
import { PageAnswerer, type SurveyContext } from './answer-page.ts';
import { acceptStudy, PROLIFIC } from './prolific.ts';
import type { PanelServer } from './stand-in.ts';
import { acceptHit, TURK } from './turk.ts';
import { watch } from './video.ts';

const WORDS_PER_MINUTE = 40;
const KEYS_PER_WORD = 5;
const KEY_SIGMA = 0.4;
const BEFORE_ANSWER: PauseSpec = { median: '2s', p95: '6s' };
const HESITATION_MS = 600;

/** What a person needs of its visit. `VisitHost`, in engines/engine.ts, describes the methods. */
export interface PersonHost {
  url: string;
  meter: Pick<Meter, 'time'> & Partial<Pick<Meter, 'openWaits'>>;
  standIns: PanelServer;
  /** Given while the visit is being recorded, so that its replay can answer and leave as freely as the person does. */
  recorder?: Pick<Meter, 'note'>;
  stream(purpose: string): RandomSource;
  scaled(ms: number): number;
  pause(ms: number, asked?: Pause): Promise<void>;
  beginPause(): (lastMs?: number) => void;
  waitForOthers<Value>(wait: () => Promise<Value>, options?: LobbyOptions): Promise<Value>;
  abandon(): Promise<never>;
}

/** A misspelt option would otherwise leave an attention check to chance. */
function checkOptions(call: string, options: object, known: string[]): void {
  const unknown = Object.keys(options).find((key) => !known.includes(key));
  if (unknown !== undefined)
    throw new TypeError(`person.${call}() has no option "${unknown}"; it has ${known.join(', ')}`);
}

export function createPerson(
  host: PersonHost,
  part: string,
  timeoutMs: number,
  { page, step }: { page: Page; step: Step },
): Person {
  const keys = host.stream(`${part} keys`);
  const randomFor = (purpose: string): Random => {
    const random = createRandom(host.stream(`${part} ${purpose}`));
    return host.recorder ? recordingDraws(random, host.recorder) : random;
  };
  const leaving = randomFor('leaving');
  const reader = new SurveyReader(page, timeoutMs);
  let surveys = 0;
  let hits = 0;
  let workerId: string | undefined;
  // Blank, or wherever `login` left the page.
  const firstUrl = page.url();

  async function typeKeys(
    { keyboard }: Page,
    text: string,
    wordsPerMinute = WORDS_PER_MINUTE,
  ): Promise<void> {
    // A lognormal's mean lies above its median by this factor.
    const medianMs = 60_000 / (wordsPerMinute * KEYS_PER_WORD) / Math.exp(KEY_SIGMA ** 2 / 2);
    for (const key of text) {
      await host.pause(host.scaled(medianMs * drawFactor(KEY_SIGMA, keys)));
      await keyboard.type(key);
    }
  }

  function beginSurvey(options: AnswerOptions): SurveyContext {
    const purpose = `survey ${++surveys}`;
    const pause = parsePause(options.think ?? BEFORE_ANSWER, 'think');
    const pauses = host.stream(`${part} ${purpose}`);
    return {
      reader,
      overrides: new Overrides(options),
      input: new ControlInput(reader, {
        type: (text) => typeKeys(page, text),
        hesitate: () => host.pause(host.scaled(HESITATION_MS * drawFactor(KEY_SIGMA, keys))),
        workerId: () => workerId,
      }),
      think: () => host.pause(host.scaled(drawPause(pause, pauses)), pause),
      idle(wait) {
        const endPause = host.beginPause();
        return outsideSteps(wait).finally(() => endPause());
      },
      openWaits: () => host.meter.openWaits?.() ?? [],
      randomFor: (key) => randomFor(`${purpose} ${key}`),
    };
  }

  return {
    async answer(options = {}) {
      checkOptions('answer', options, ['answers', 'ifAsked', 'think']);
      const survey = beginSurvey(options);
      let view = await reader.look('follow');
      await reader.until(
        view,
        (seen) => (view = seen),
        () => view.questions.length > 0,
      );
      if (view.questions.length === 0) throw new Error(`No question came within ${timeoutMs} ms`);
      const answerer = new PageAnswerer(survey);
      await answerer.fill();
      // Stops the readers from following.
      await reader.look();
      survey.overrides.checkAllMet();
      return answerer.answered;
    },
    async completeSurvey(options = {}) {
      checkOptions('completeSurvey', options, [
        'answers',
        'ifAsked',
        'think',
        'url',
        'next',
        'until',
        'keys',
        'eachPage',
      ]);
      if (options.keys !== undefined && !(Array.isArray(options.keys) && options.keys.length > 0))
        throw new TypeError("person.completeSurvey(): keys is a list, such as ['f', 'j']");
      const survey = beginSurvey(options);
      // A study may end at Prolific's address whether or not it was opened with Prolific's parameters.
      if (host.standIns.canServe(page)) await host.standIns.serve(PROLIFIC, page);
      const url = options.url ?? (page.url() === firstUrl ? host.url : undefined);
      const answered = await completeSurvey(survey, step, url, options);
      survey.overrides.checkAllMet();
      return answered;
    },
    async acceptHit(options = {}) {
      checkOptions('acceptHit', options, ['url', 'workerId', 'hitId']);
      const random = createRandom(host.stream(`${part} hit ${++hits}`));
      await host.standIns.serve(TURK, page);
      const hit = acceptHit(page, new URL(options.url ?? '', host.url), options, random, timeoutMs);
      workerId = hit.workerId;
      return hit;
    },
    async acceptStudy(options = {}) {
      checkOptions('acceptStudy', options, ['url', 'participantId', 'studyId']);
      await host.standIns.serve(PROLIFIC, page);
      const study = acceptStudy(page, new URL(options.url ?? '', host.url), options, timeoutMs);
      workerId = study.participantId;
      return study;
    },
    async type(field, text, { wordsPerMinute = WORDS_PER_MINUTE } = {}) {
      if (!(wordsPerMinute > 0)) throw new RangeError('person.type(): wordsPerMinute must be above 0');
      await field.click();
      await typeKeys(field.page(), text, wordsPerMinute);
    },
    async watch(video, options = {}) {
      const forMs =
        options.for === undefined ? null : host.scaled(parseDuration(options.for, 'person.watch: for'));
      await video.waitFor();
      const endPause = host.beginPause();
      // The steps would take the whole viewing for a wait.
      const viewing = await outsideSteps(() => watch(video, { forMs, timeoutMs })).catch((error: unknown) => {
        endPause(0);
        throw error;
      });
      endPause(viewing.playedMs);
      if (viewing.startupMs >= 0) host.meter.time('video.startup', {}, viewing.startupMs);
      for (const ms of viewing.stallsMs) host.meter.time('video.stall', {}, ms);
      if (viewing.error) throw new Error(`The video could not be watched: ${viewing.error}`);
    },
    async waitForOthers<Value>(until: Locator | (() => Promise<Value>), options?: LobbyOptions) {
      if (typeof until === 'function') return host.waitForOthers(until, options);
      if (typeof until?.waitFor !== 'function')
        throw new TypeError(
          "person.waitForOthers() takes what shows when the others are there: person.waitForOthers(page.getByText('Round 1'))",
        );
      return host.waitForOthers(() => until.waitFor({ timeout: 0 }), options);
    },
    async leave(probability = 1) {
      if (leaving.chance(probability)) await host.abandon();
    },
  };
}
