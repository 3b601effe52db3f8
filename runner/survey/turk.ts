// Mechanical Turk, as far as a survey sees it: four parameters in its address, and a place to hand the assignment in.
import type { Browser, CDPSession, Page } from 'playwright';
import type { Random } from '../api/journey.ts';
import { stamp, valueWithin } from '../core/clock.ts';
import type { Hit } from '../api/person.ts';
import { beginActivity, scopes } from '../api/scope.ts';

/** No name under `.invalid` can be looked up, so a request that the stand-in missed would reach nobody. */
const SUBMIT_TO = 'https://mturk.invalid';
/** `externalSubmit` is caught on any host, for apps that have Amazon's address written into them. */
const PATTERNS = ['*/mturk/externalSubmit*', `${SUBMIT_TO}/*`, '*://mturk.com/*', '*://*.mturk.com/*'];
const ID_LETTERS = [...'ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789'];
/** A batch is one HIT with many assignments. */
const HIT_ID = '3BUSLOAD'.padEnd(30, '0');

interface Posted {
  url: string;
  method: string;
  headers: Record<string, string>;
  postDataEntries?: { bytes?: string }[];
}

/** By assignment id. Each takes the fields that were handed in, and returns why Turk would refuse them, if it would. */
type Assignments = Map<string, (fields: Record<string, string>) => string | undefined>;

async function fieldsOf({ url, headers, postDataEntries = [] }: Posted): Promise<Record<string, string>> {
  const body = Buffer.concat(postDataEntries.map(({ bytes = '' }) => Buffer.from(bytes, 'base64')));
  const type = Object.entries(headers).find(([name]) => name.toLowerCase() === 'content-type')?.[1] ?? '';
  const form = await new Response(body, { headers: { 'Content-Type': type } }).formData().catch(() => []);
  const fields = new Map<string, string>();
  // Turk joins the values of a name with a bar, too.
  for (const [name, value] of form)
    fields.set(
      name,
      [...(fields.has(name) ? [fields.get(name)] : []), typeof value === 'string' ? value : value.name].join(
        '|',
      ),
    );
  return Object.fromEntries([...new URL(url).searchParams, ...fields]);
}

/** Why Turk would not take it, if it would not. */
async function refusalOf(request: Posted, assignments: Assignments): Promise<string | undefined> {
  if (!new URL(request.url).pathname.endsWith('/mturk/externalSubmit'))
    return 'the address must end in /mturk/externalSubmit';
  const fields = await fieldsOf(request);
  const receive = assignments.get(fields.assignmentId ?? '');
  return receive ? receive(fields) : 'the form must send the assignmentId that the survey was opened with';
}

/** Unlike Playwright's `route()`, this sees every frame and pop-up, and leaves the HTTP cache on. */
async function interceptSubmissions(browser: Browser, assignments: Assignments): Promise<CDPSession> {
  const cdp = await browser.newBrowserCDPSession();
  const answer = async (requestId: string, request: Posted): Promise<void> => {
    const refusal = request.method === 'OPTIONS' ? undefined : await refusalOf(request, assignments);
    const words = refusal ? `Error: ${refusal}.` : 'Thank you. The assignment has been submitted.';
    const origin =
      Object.entries(request.headers).find(([name]) => name.toLowerCase() === 'origin')?.[1] ?? '*';
    await cdp.send('Fetch.fulfillRequest', {
      requestId,
      responseCode: refusal ? 400 : 200,
      responseHeaders: Object.entries({
        'Content-Type': 'text/html; charset=utf-8',
        'Access-Control-Allow-Origin': origin,
        'Access-Control-Allow-Credentials': 'true',
        'Access-Control-Allow-Headers': 'content-type, x-requested-with',
      }).map(([name, value]) => ({ name, value })),
      body: Buffer.from(`<!doctype html><title>Stand-in for Mechanical Turk</title><p>${words}</p>`).toString(
        'base64',
      ),
    });
  };
  // It fails only when the page that asked has gone.
  cdp.on(
    'Fetch.requestPaused',
    ({ requestId, request }) => void answer(requestId, request).catch(() => undefined),
  );
  await cdp.send('Fetch.enable', { patterns: PATTERNS.map((urlPattern) => ({ urlPattern })) });
  return cdp;
}

/** Answers in Turk's place for all the visits that share a browser. */
export class TurkStandIn {
  readonly assignments: Assignments = new Map();
  private interception: { browser: Browser; session: Promise<CDPSession> } | undefined;

  /** Starts on first use, and again in a browser that has replaced a lost one. */
  async serve(browser: Browser): Promise<void> {
    if (this.interception?.browser !== browser) {
      // Outside the scope of the visit that asks, which the interception outlives.
      const session = scopes.run(undefined, () => interceptSubmissions(browser, this.assignments));
      this.interception = { browser, session };
    }
    await this.interception.session;
  }

  /** Needed only where the browser outlives the stand-in. */
  async close(): Promise<void> {
    await this.interception?.session.then((session) => session.detach()).catch(() => undefined);
  }
}

export async function acceptHit(
  turk: TurkStandIn,
  page: Page,
  survey: URL,
  given: { workerId?: string; hitId?: string },
  random: Random,
  timeoutMs: number,
): Promise<Hit> {
  const browser = page.context().browser();
  if (!browser) throw new Error('person.acceptHit() needs a page whose browser Playwright launched');
  await turk.serve(browser);
  const { assignments } = turk;

  const letters = (count: number): string =>
    Array.from({ length: count }, () => random.pick(ID_LETTERS)).join('');
  const drawnWorker = `ABUSLOAD${letters(8)}`;
  let assignmentId: string;
  // The two builds of a comparison get visits with the same random numbers.
  do assignmentId = `3BUSLOAD${letters(22)}`;
  while (assignments.has(assignmentId));
  const ids = { assignmentId, hitId: given.hitId ?? HIT_ID, workerId: given.workerId ?? drawnWorker };
  let refusal = '';
  const handedIn = new Promise<Record<string, string>>((resolve) => {
    assignments.set(assignmentId, (fields) => {
      if (Object.keys(fields).length < 2) {
        refusal = 'Turk needs one field besides assignmentId';
        return refusal;
      }
      resolve(fields);
      return undefined;
    });
  });
  page.once('close', () => assignments.delete(assignmentId));

  const url = new URL(survey);
  for (const [name, value] of Object.entries({ ...ids, turkSubmitTo: SUBMIT_TO }))
    url.searchParams.set(name, value);
  return {
    ...ids,
    url: url.href,
    async submitted() {
      const wait = beginActivity('wait');
      const fields = await valueWithin(timeoutMs, handedIn);
      Object.assign(wait, { ended: stamp(), failed: !fields });
      if (fields) return fields;
      throw new Error(
        `The assignment was not handed in within ${timeoutMs} ms: ${refusal || 'no form sent its assignmentId to turkSubmitTo + /mturk/externalSubmit'}`,
      );
    },
  };
}
