// Plays a video, and measures its start-up delay and its stalls.
import type { Locator } from 'playwright';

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
    if (!(video instanceof HTMLMediaElement)) {
      resolve({ ...viewing, error: 'it is not a <video>' });
      return;
    }
    const listening = new AbortController();
    let isPlaying = false;
    let since = askedAt;
    let timer = 0;
    const setPlaying = (plays: boolean): void => {
      const lastedMs = performance.now() - since;
      if (isPlaying) viewing.playedMs += lastedMs;
      else if (viewing.startupMs < 0) viewing.startupMs = lastedMs;
      else viewing.stallsMs.push(lastedMs);
      isPlaying = plays;
      since = performance.now();
      clearTimeout(timer);
    };
    const finish = (error?: string): void => {
      setPlaying(false);
      listening.abort();
      video.pause();
      resolve({ ...viewing, error });
    };
    const onPlaying = (): void => {
      if (isPlaying) return;
      setPlaying(true);
      // A video that loops has no end, so one round is watched.
      const limitMs = forMs ?? (video.loop ? video.duration * 1000 : Infinity);
      if (limitMs < Infinity) timer = window.setTimeout(() => finish(), limitMs - viewing.playedMs);
    };
    const onWaiting = (): void => {
      if (isPlaying) setPlaying(false);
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

/**
 * To hand an element to a script, Playwright first compiles its whole selector engine in the app's world, where nothing
 * else needs it. A page's only video can be found without.
 */
export async function watch(video: Locator, limits: Parameters<typeof play>[1]): Promise<Viewing> {
  const page = video.page();
  const all = page.locator('video');
  const isOnly =
    page.frames().length === 1 && (await all.count()) === 1 && (await video.and(all).count()) === 1;
  const script = `(video => video && (${play.toString()})(video, ${JSON.stringify(limits)}))(document.querySelector('video'))`;
  return (isOnly ? await page.evaluate<Viewing | null>(script) : null) ?? video.evaluate(play, limits);
}
