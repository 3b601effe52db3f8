// Prolific, as far as a study sees it: three ids in its address, and an address to send the participant back to.
import { randomBytes } from 'node:crypto';
import type { Page } from 'playwright';
import type { ProlificStudy } from '../api/person.ts';
import { beginActivity } from '../api/scope.ts';
import { now, sleep, stamp } from '../core/clock.ts';
import { matchesHost, PROLIFIC_HOSTS } from '../core/hosts.ts';
import { outsideSteps } from '../api/scope.ts';
import type { Panel } from './stand-in.ts';

/** Prolific's ids are 24 hexadecimal digits. These begin with the nearest that such digits come to "busload". */
export const ID_START = 'b0510ad0';
const STUDY_ID = ID_START.padEnd(24, '0');
/** As in `{{%PROLIFIC_PID%}}`, also where a URL has encoded it. */
const PLACEHOLDER = /(?:\{|%7B){2}%(?:25)?(PROLIFIC_PID|STUDY_ID|SESSION_ID)%(?:25)?(?:\}|%7D){2}/g;
const COMPLETION_PATH = /^\/submissions\/(\w+\/)?complete\/?$/;
const LINK_BACK = 'a[href*="prolific."][href*="/submissions/"]:visible';
const POLL_MS = 20;

function isProlific({ hostname }: URL): boolean {
  return matchesHost(PROLIFIC_HOSTS, hostname);
}

function codeIn(url: URL): string | undefined {
  return (COMPLETION_PATH.test(url.pathname) && url.searchParams.get('cc')) || undefined;
}

const NO_CODE = 'the address must be /submissions/complete?cc= with a completion code';

export const PROLIFIC: Panel = {
  title: 'Prolific',
  patterns: PROLIFIC_HOSTS.map((host) => `*://${host}/*`),
  isOwn: isProlific,
  refusalOf: ({ url }) => (codeIn(new URL(url)) ? undefined : NO_CODE),
};

/** Not drawn from the seed: a study that has seen an id takes its bearer for someone who has come back. */
function newId(): string {
  return ID_START + randomBytes(8).toString('hex');
}

/** The study's address as Prolific makes it: with its placeholders filled, or else with the three parameters. */
export function studyUrl(study: URL, ids: Record<string, string>): string {
  const filled = study.href.replace(PLACEHOLDER, (_, name: string) => encodeURIComponent(ids[name] ?? ''));
  if (filled !== study.href) return filled;
  const url = new URL(study);
  for (const [name, value] of Object.entries(ids)) url.searchParams.set(name, value);
  return url.href;
}

/** Where a tab of the visit stands, if that is at the stand-in. */
function arrivalOf(page: Page): URL | undefined {
  const addresses = page
    .context()
    .pages()
    .flatMap((tab) => URL.parse(tab.url()) ?? []);
  return addresses.find(isProlific);
}

/** Waits for the participant to be sent back. If the page has a link back instead, the participant follows it. */
async function awaitReturn(page: Page, timeoutMs: number): Promise<URL | undefined> {
  const link = page.locator(LINK_BACK).first();
  let hasClicked = false;
  for (const began = now(); !arrivalOf(page) && now() - began < timeoutMs;) {
    // The page may be leaving, which fails a look at it.
    if (!hasClicked && (await link.isVisible().catch(() => false))) {
      hasClicked = true;
      await link.click();
    } else await sleep(Math.max(POLL_MS, (now() - began) / 20));
  }
  return arrivalOf(page);
}

export function acceptStudy(
  page: Page,
  study: URL,
  given: { participantId?: string; studyId?: string },
  timeoutMs: number,
): ProlificStudy {
  const { participantId = newId(), studyId = STUDY_ID } = given;
  const sessionId = newId();
  return {
    url: studyUrl(study, { PROLIFIC_PID: participantId, STUDY_ID: studyId, SESSION_ID: sessionId }),
    participantId,
    studyId,
    sessionId,
    async completed() {
      const wait = beginActivity('wait');
      const arrival = await outsideSteps(() => awaitReturn(page, timeoutMs)).finally(
        () => (wait.ended = stamp()),
      );
      const code = arrival && codeIn(arrival);
      wait.failed = !code;
      if (code) return code;
      throw new Error(
        arrival
          ? `The study sent the participant back to Prolific with no code: ${NO_CODE}`
          : `The study did not send the participant back to Prolific within ${timeoutMs} ms, by a redirect or a link. If it only shows its code, leave out completed()`,
      );
    },
  };
}
