// Names a request by its route, so that the requests of all visits to one endpoint are counted together.
// Here ids are known by their shape. Codes that only other visits can tell from words are folded in metrics/route-words.ts.

const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i;
const METEOR_ID = /^[2-9A-HJ-NP-TW-Za-km-z]{17}$/;

/** Such as Java's `;jsessionid=…`. They hold values, as a query does. Matching those without a value too keeps the search linear. */
const PATH_PARAMETERS = /;[^/=]+(=[^/]*)?/g;
const EMAIL = /^[^@]+(@|%40)[^@]+\.\w+$/;
/** 254 characters, each escaped. */
const MAX_EMAIL_LENGTH = 762;

/** Whether a piece of a path or message is made by a machine, and so differs from visit to visit. */
function isId(word: string): boolean {
  if (UUID.test(word) || (/^[0-9a-f]{8,}$/i.test(word) && /\d/.test(word))) return true;
  // A camel-cased name may use only Meteor's alphabet too, but has no digit and no capitals side by side.
  if (METEOR_ID.test(word) && /\d|[A-Z]{2}/.test(word) && /[A-Z]/.test(word)) return true;
  const mixed = /^[\w-]{10,}$/.test(word) ? (word.match(/\d+/g)?.length ?? 0) : 0;
  return mixed >= 3 || (mixed > 0 && /^[A-Z0-9]+$/.test(word));
}

function foldSegment(segment: string): string {
  const [stem = '', ...extensions] = segment.split('.');
  if (segment.length <= MAX_EMAIL_LENGTH && EMAIL.test(segment) && !/@\d/.test(segment)) return ':id';
  return [/^\d+$/.test(stem) || isId(stem) ? ':id' : stem, ...extensions].join('.');
}

/** `GET /survey/:id`: no query, ids folded, and the host only if it is not the app's. */
export function routeOf(method: string, url: URL, appOrigin: string): string {
  const bare = url.pathname.replace(PATH_PARAMETERS, (all, value?: string) => (value ? '' : all));
  const path = bare.split('/').map(foldSegment).join('/');
  return `${method} ${url.origin === appOrigin ? '' : url.host}${path}`;
}

/** The parts of a redirect's target that may be a code which the app has made for this visitor. */
export function codesIn({ pathname }: URL): string[] {
  return pathname.split('/').filter((segment) => /^(?=.*\d[a-z])[a-z\d]{6,}$/i.test(segment));
}

/** Whether a request with this method may change what the app stores. */
export function writes(method: string): boolean {
  return method !== 'GET' && method !== 'HEAD' && method !== 'OPTIONS';
}

/** Replaces ids in running text, so that one cause is not listed once for each visit. */
export function foldIds(text: string): string {
  return text.replace(/[\w-]{10,}/g, (word) => (isId(word) ? ':id' : word));
}
