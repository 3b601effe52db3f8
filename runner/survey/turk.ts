// Mechanical Turk, as far as a survey sees it: four parameters in its address, and a place to hand the assignment in.
import type { Page } from 'playwright';
import type { Random } from '../api/journey.ts';
import { stamp, valueWithin } from '../core/clock.ts';
import type { Hit } from '../api/person.ts';
import { beginActivity } from '../api/scope.ts';
import { matchesHost, TURK_HOSTS } from '../core/hosts.ts';
import { headerOf, type Panel, type PanelRequest } from './stand-in.ts';

/** No name under `.invalid` can be looked up, so a request that the stand-in missed would reach nobody. */
const SUBMIT_TO = 'https://mturk.invalid';
/** `externalSubmit` is caught on any host, for apps that have Amazon's address written into them. */
const PATTERNS = ['*/mturk/externalSubmit*', `${SUBMIT_TO}/*`, '*://mturk.com/*', '*://*.mturk.com/*'];
const ID_LETTERS = [...'ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789'];
/** A batch is one HIT with many assignments. */
const HIT_ID = '3BUSLOAD'.padEnd(30, '0');

/** By assignment id. Each takes the fields that were handed in, and returns why Turk would refuse them, if it would. */
type Assignments = Map<string, (fields: Record<string, string>) => string | undefined>;

async function fieldsOf(request: PanelRequest): Promise<Record<string, string>> {
  const { url, postDataEntries = [] } = request;
  const body = Buffer.concat(postDataEntries.map(({ bytes = '' }) => Buffer.from(bytes, 'base64')));
  const type = headerOf(request, 'content-type') ?? '';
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
async function refusalOf(request: PanelRequest): Promise<string | undefined> {
  if (!new URL(request.url).pathname.endsWith('/mturk/externalSubmit'))
    return 'the address must end in /mturk/externalSubmit';
  const fields = await fieldsOf(request);
  const receive = assignments.get(fields.assignmentId ?? '');
  return receive ? receive(fields) : 'the form must send the assignmentId that the survey was opened with';
}

/** One for the process: an assignment's id tells its visit. */
const assignments: Assignments = new Map();

export const TURK: Panel = {
  title: 'Mechanical Turk',
  patterns: PATTERNS,
  isOwn: ({ hostname, origin, pathname }) =>
    pathname.includes('/mturk/externalSubmit') || origin === SUBMIT_TO || matchesHost(TURK_HOSTS, hostname),
  refusalOf,
};

export function acceptHit(
  page: Page,
  survey: URL,
  given: { workerId?: string; hitId?: string },
  random: Random,
  timeoutMs: number,
): Hit {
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
