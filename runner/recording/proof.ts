// Whether replays have the effects that the recorded browsers had. That a replay passes proves little: an app may
// answer 200 to a request that it ignores. No I/O.
import { routeOf } from '../protocols/http/routes.ts';
import type { Note } from '../core/notes.ts';
import { isObject, parseJson, type Json } from './capture/types.ts';
import { FILE_ROUTE } from './fidelity.ts';
import { RECORDERS, socketTrafficOf } from './recorders.ts';
import { isMachineMade } from './values/secrets.ts';

/** Fields by which an app says whether it did the work. */
const SUCCESS_FIELD = /^(ok|success|saved|stored|done|valid|accepted)$/i;
/** A browser with a cache may get one of these where a replay gets a 200. */
const LIKE_200 = new Set(['206', '304']);

interface ProofCall {
  /** Its kind and name, without what is one visit's own. */
  name: string;
  code: string;
  writes: boolean;
  followsRedirect: boolean;
  /** The name of the call that it was redirected to. */
  leadsTo?: string;
}

type RouteMask = (route: string) => string;

function routesOf(notes: Note[]): string[] {
  return notes.flatMap((note) => (note.kind === 'call' && note.noun === 'http' ? note.name : []));
}

/** A part of a path that has a digit, or that only one visit has, is taken for an id. */
function maskOf(visits: Note[][]): RouteMask {
  const counts = new Map<string, number>();
  for (const notes of visits) {
    for (const part of new Set(routesOf(notes).flatMap((route) => route.split('/'))))
      counts.set(part, (counts.get(part) ?? 0) + 1);
  }
  const isId = (part: string): boolean => /^:|[\d<]/.test(part) || (counts.get(part) ?? 0) < 2;
  return (route) => route.replace(/\/([^/]+)/g, (all, part: string) => (isId(part) ? '/*' : all));
}

function callsOf(notes: Note[], mask: RouteMask): ProofCall[] {
  const calls: ProofCall[] = [];
  for (const note of notes) {
    if (note.kind !== 'call' || note.noun === 'subscription' || !note.isOwn || note.code === 'cancelled')
      continue;
    const writes = note.noun === 'method' || !/^(GET|HEAD|OPTIONS) /.test(note.name);
    if (note.noun === 'http' && FILE_ROUTE.test(note.name) && !writes) continue;
    const name = note.noun === 'http' ? mask(note.name) : `method ${note.name}`;
    const before = calls.at(-1);
    const followsRedirect = note.noun === 'http' && /^30[12378]$/.test(before?.code ?? '');
    if (before && followsRedirect) before.leadsTo = name;
    calls.push({ name, code: LIKE_200.has(note.code) ? '200' : note.code, writes, followsRedirect });
  }
  return calls;
}

function shapeOf(value: Json | undefined): string {
  if (Array.isArray(value)) return 'a list';
  if (!isObject(value))
    return typeof value === 'string' || typeof value === 'number' ? `a ${typeof value}` : String(value);
  const fields = Object.entries(value).flatMap(([key, inner]) => {
    if (isMachineMade(key)) return [];
    return typeof inner === 'boolean' && SUCCESS_FIELD.test(key) ? `${key}: ${inner}` : key;
  });
  return `{${fields.sort().join(', ')}}`;
}

/** The shape of each answer to a write, by the write's name. */
function repliesOf(notes: Note[], mask: RouteMask): [name: string, shape: string][] {
  const responses = notes.flatMap((note): [string, string][] => {
    if (note.kind === 'reply') return [[mask(note.name), shapeOf(parseJson(note.text))]];
    if (note.kind !== 'exchange') return [];
    const { method, url, response, hops } = note.exchange;
    const body = method === 'GET' || hops.length > 0 ? undefined : parseJson(response);
    return body === undefined
      ? []
      : [[mask(routeOf(method, new URL(url), new URL(url).origin)), shapeOf(body)]];
  });
  const { recorder, messages } = socketTrafficOf(notes);
  const results = recorder
    .capture(messages)
    .events.flatMap((event): [string, string][] =>
      event.kind === 'method' && event.resultAt !== undefined && event.error === undefined
        ? [[`method ${event.name}`, shapeOf(event.result)]]
        : [],
    );
  return [...responses, ...results];
}

function differingWrites(browsers: ProofCall[][], replays: ProofCall[][]): string[] {
  const times = (calls: ProofCall[], name: string): number =>
    calls.filter((call) => call.name === name).length;
  const writes = new Set(browsers.flat().flatMap(({ name, writes }) => (writes ? name : [])));
  return [...writes].flatMap((name) =>
    browsers.every((calls) => times(calls, name) > 0) && replays.some((calls) => times(calls, name) === 0)
      ? `every browser sent ${name}, and a replay did not`
      : [],
  );
}

function differingAnswers(browsers: ProofCall[], replays: ProofCall[]): string[] {
  return replays.flatMap(({ name, code, followsRedirect }) => {
    const codes = [...new Set(browsers.flatMap((call) => (call.name === name ? call.code : [])))];
    if (codes.length === 0)
      return followsRedirect ? `a replay was redirected to ${name}, where no browser went` : [];
    return codes.includes(code) ? [] : `${name} gave browsers ${codes.join(' or ')}, and a replay ${code}`;
  });
}

/** An app that ignores a form tends to send its visitor to the page that they should be on. */
function differingRedirects(browsers: ProofCall[], replays: ProofCall[]): string[] {
  return replays.flatMap(({ name, writes, leadsTo }) => {
    const targets = new Set(browsers.flatMap((call) => (call.name === name && call.leadsTo) || []));
    return writes && leadsTo !== undefined && targets.size === 1 && !targets.has(leadsTo)
      ? `${name} led browsers to ${[...targets].join()}, and a replay to ${leadsTo}`
      : [];
  });
}

function differingReplies(browsers: [string, string][], replays: [string, string][]): string[] {
  return replays.flatMap(([name, shape]) => {
    const shapes = new Set(browsers.flatMap(([one, seen]) => (one === name ? seen : [])));
    return shapes.size === 1 && !shapes.has(shape)
      ? `${name} answered browsers with ${[...shapes].join()}, and a replay with ${shape}`
      : [];
  });
}

/** What the browsers sent that no replay can. */
export function unreplayable(browsers: Note[][]): string[] {
  const paths = browsers.flat().flatMap((note) => (note.kind === 'unreplayable' ? new URL(note.url) : []));
  const routes = paths.map((url) => routeOf('', url, url.origin).trim());
  const recordable = RECORDERS.map(({ title }) => title).join(' or ');
  return [...new Set(routes)]
    .slice(0, 1)
    .map(
      (route) => `the page sends messages to ${route} that are not ${recordable}, and a replay sends none`,
    );
}

/** A clause for each difference between visits that went to their ends. */
export function differences(browsers: Note[][], replays: Note[][]): string[] {
  const mask = maskOf([...browsers, ...replays]);
  const real = browsers.map((notes) => callsOf(notes, mask));
  const copied = replays.map((notes) => callsOf(notes, mask));
  const realReplies = browsers.flatMap((notes) => repliesOf(notes, mask));
  const copiedReplies = replays.flatMap((notes) => repliesOf(notes, mask));
  return [
    ...new Set([
      ...differingWrites(real, copied),
      ...differingAnswers(real.flat(), copied.flat()),
      ...differingRedirects(real.flat(), copied.flat()),
      ...differingReplies(realReplies, copiedReplies),
    ]),
  ];
}
