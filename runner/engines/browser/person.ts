import type { Person } from '../../journey/person.ts';
import { createRandom } from '../../journey/random.ts';
import { scopes } from '../../journey/scope.ts';
import { parseDuration } from '../../schedule/duration.ts';
import { drawFactor } from '../../schedule/pause.ts';
import type { VisitHost } from '../engine.ts';
import type { Page } from 'playwright';

const WORDS_PER_MINUTE = 40;
const KEYS_PER_WORD = 5;
const KEY_SIGMA = 0.4;

interface Viewing {
  startupMs: number;
  stallsMs: number[];
  playedMs: number;
  error?: string;
}

/** Runs in the page. */
function play(
  video: Element,
  { forMs, timeoutMs }: { forMs: number | null; timeoutMs: number },
): Promise<Viewing> {
  return new Promise((resolve) => {
    const askedAt = performance.now();
    const viewing: Viewing = { startupMs: -1, stallsMs: [], playedMs: 0 };
    if (!(video instanceof HTMLMediaElement)) return resolve({ ...viewing, error: 'it is not a <video>' });
    const listening = new AbortController();
    let [isPlaying, since, timer] = [false, askedAt, 0];
    const turn = (plays: boolean): void => {
      const lastedMs = performance.now() - since;
      if (isPlaying) viewing.playedMs += lastedMs;
      else if (viewing.startupMs < 0) viewing.startupMs = lastedMs;
      else viewing.stallsMs.push(lastedMs);
      [isPlaying, since] = [plays, performance.now()];
      clearTimeout(timer);
    };
    const finish = (error?: string): void => {
      turn(false);
      listening.abort();
      video.pause();
      resolve({ ...viewing, error });
    };
    const onPlaying = (): void => {
      if (isPlaying) return;
      turn(true);
      // A video that loops has no end, so one round is watched.
      const limitMs = forMs ?? (video.loop ? video.duration * 1000 : Infinity);
      if (limitMs < Infinity) timer = window.setTimeout(() => finish(), limitMs - viewing.playedMs);
    };
    const onWaiting = (): void => {
      if (isPlaying) turn(false);
      clearTimeout(timer);
      timer = window.setTimeout(() => finish(`it did not play for ${timeoutMs} ms`), timeoutMs);
    };
    const on = (type: string, listener: () => void): void =>
      video.addEventListener(type, listener, { signal: listening.signal, capture: true });
    on('playing', onPlaying);
    on('waiting', onWaiting);
    // The end of a video is announced by a pause too; one that the app stops early is over all the same.
    on('pause', () => finish());
    on('error', () => video.error && finish(video.error.message || 'it could not be loaded'));
    onWaiting();
    if (!video.paused && video.readyState >= video.HAVE_FUTURE_DATA) onPlaying();
    video.play().catch((error: Error) => listening.signal.aborted || finish(error.message));
  });
}

export function createPerson(
  host: Pick<
    VisitHost,
    'stream' | 'scaled' | 'pause' | 'beginPause' | 'abandon' | 'meter' | 'url' | 'ticket'
  >,
  part: string,
  timeoutMs: number,
  _page: Page,
): Person {
  const keys = host.stream(`${part} keys`);
  const leaving = createRandom(host.stream(`${part} leaving`));
  return {
    async type(field, text, { wordsPerMinute = WORDS_PER_MINUTE } = {}) {
      if (!(wordsPerMinute > 0)) throw new RangeError('person.type(): wordsPerMinute must be above 0');
      // A lognormal's mean lies above its median by this factor.
      const medianMs = 60_000 / (wordsPerMinute * KEYS_PER_WORD) / Math.exp(KEY_SIGMA ** 2 / 2);
      await field.click();
      for (const key of text) {
        await host.pause(host.scaled(medianMs * drawFactor(KEY_SIGMA, keys)));
        await field.page().keyboard.type(key);
      }
    },
    async watch(video, options = {}) {
      const forMs =
        options.for === undefined ? null : host.scaled(parseDuration(options.for, 'person.watch: for'));
      await video.waitFor();
      // Hidden from the steps, which would take the whole viewing for a wait.
      const scope = scopes.getStore();
      const endPause = host.beginPause();
      const viewing = await scopes
        .run(scope && { ...scope, steps: [] }, () => video.evaluate(play, { forMs, timeoutMs }))
        .catch((error: unknown) => {
          endPause(0);
          throw error;
        });
      endPause(viewing.playedMs);
      if (viewing.startupMs >= 0) host.meter.time('video.startup', {}, viewing.startupMs);
      for (const ms of viewing.stallsMs) host.meter.time('video.stall', {}, ms);
      if (viewing.error) throw new Error(`The video could not be watched: ${viewing.error}`);
    },
    async leave(probability = 1) {
      if (leaving.chance(probability)) await host.abandon();
    },
  };
}
