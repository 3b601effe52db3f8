// Finds the parameters of an app's URL that name one person, and so must differ from visit to visit. No I/O.

const PROLIFIC = /^(PROLIFIC_PID|STUDY_ID|SESSION_ID)$/;
const TURK = /^(assignmentId|hitId|workerId|turkSubmitTo)$/;
const PERSON =
  /^(prolific|participant|subject|respondent|worker|player|user|sona)[_-]?(p?id|label|name|nr|no|number)?$|^([pu]|pp|sub[_-]?)id$/i;
const PLACEHOLDER = /^\{\{%\w+%\}\}$/;

export interface Entry {
  /** The app's URL, without what names one person. */
  url: string;
  panel?: 'prolific' | 'turk';
  /** The whole query, with `id` as the value of each parameter that names the person. Undefined if there is none. */
  queryWith?(id: string): string;
  /** The names of the parameters that were taken out. */
  personal: string[];
}

export function entryOf(given: string): Entry {
  const url = new URL(given);
  // As they are spelt, so that the rest of the query stays as it was given.
  const pairs = (url.search.slice(1).match(/[^&]+/g) ?? []).map((text) => {
    const [[name, value] = ['', '']] = new URLSearchParams(text);
    return { text, name, value };
  });
  const has = (wanted: string): boolean => pairs.some(({ name }) => name === wanted);
  const turk = has('assignmentId') ? 'turk' : undefined;
  const panel = has('PROLIFIC_PID') ? 'prolific' : turk;
  const rest = pairs.filter(({ name }) => !panel || !(panel === 'turk' ? TURK : PROLIFIC).test(name));
  const own = rest.filter(({ name, value }) => PERSON.test(name) || PLACEHOLDER.test(value));
  const shared = rest.filter((pair) => !own.includes(pair));
  url.search = shared.map(({ text }) => text).join('&');
  const queryWith = (id: string): string =>
    `?${rest.map((pair) => (own.includes(pair) ? `${encodeURIComponent(pair.name)}=${id}` : pair.text)).join('&')}`;
  return {
    url: url.href,
    panel,
    personal: pairs.flatMap((pair) => (shared.includes(pair) ? [] : pair.name)),
    ...(own.length > 0 && { queryWith }),
  };
}

/** The parameters that a panel would add, for a user that has no `person`. */
function panelQuery({ panel }: Entry, id: string): string[] {
  if (panel === 'prolific') return [`PROLIFIC_PID=${id}`, 'STUDY_ID=busload', `SESSION_ID=${id}`];
  return panel === 'turk' ? [`assignmentId=${id}`, 'hitId=busload', `workerId=${id}`] : [];
}

/** The query that one visitor opens, or nothing if the app's URL serves all. */
export function wholeQuery(entry: Entry, id: string): string {
  const added = panelQuery(entry, id);
  const own = entry.queryWith?.(id);
  if (!own && added.length === 0) return '';
  return `?${[(own ?? new URL(entry.url).search).slice(1), ...added].filter(Boolean).join('&')}`;
}
