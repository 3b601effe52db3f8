// Compares what replays and browsers send in a visit, and what that costs the server. No I/O.
import { getOrCreate } from '../core/maps.ts';
import type { Note } from '../core/notes.ts';
import { isObject, type Json } from './capture/types.ts';
import { captureSockets, RECORDERS } from './recorders.ts';
import { messagesOf } from './source/recorder.ts';
import { isMachineMade } from './values/secrets.ts';

/** How far messages and bytes may differ. Meteor packs answers together when it is busy, and ids and text vary in length. */
const TRAFFIC_TOLERANCE = 0.1;
const CPU_TOLERANCE = 0.2;
/** A difference below this, over all visits, is within what a collection of garbage or a compiler's run costs. */
const CPU_NOISE_MS = 200;
/** Standard errors by which two means may differ by chance. */
const CHANCE_ERRORS = 3;
/** Routes that are not counted, since how many files a page fetches depends on its cache. The CPU shows their cost. */
const FILE_ROUTE =
  /\.(m?js|css|map|png|jpe?g|gif|svg|webp|avif|ico|woff2?|ttf|otf|webm|mp[34]|ogg|wav)$|\/sockjs\//i;

export interface FidelityRow {
  kind: 'method' | 'subscription' | 'send' | 'operation' | 'http' | 'step' | 'messages' | 'bytes' | 'cpu';
  name: string;
  /** Per visit. */
  browsers: number;
  replays: number;
  /** `close` is within the tolerance. `unsure` is not, but chance or noise may be why. */
  verdict: 'same' | 'close' | 'unsure' | 'differs';
  detail?: string;
}

export interface VisitGroup {
  visits: Note[][];
  /** The server's CPU by probe, over all visits. */
  cpuMs: Record<string, number>;
}

type Counts = Map<string, number>;

function shapeOf(value: Json | undefined): string {
  if (Array.isArray(value)) return 'list';
  if (!isObject(value)) return value === null ? 'null' : typeof value;
  const fields = Object.keys(value).map((key) => (isMachineMade(key) ? ':id' : key));
  return `{${[...new Set(fields)].sort().join(', ')}}`;
}

/** Counts one visit's steps, calls, messages and bytes, by `KIND NAME`. Also adds the shapes of each call's parameters to `shapes`. */
function count(notes: Note[], shapes: Map<string, Set<string>>): Counts {
  const counts: Counts = new Map();
  const add = (key: string, amount = 1): unknown => counts.set(key, (counts.get(key) ?? 0) + amount);
  for (const note of notes) {
    if (note.kind === 'step') add(`step ${note.name}`);
    if (
      note.kind === 'call' &&
      note.noun === 'http' &&
      !note.cached &&
      /^\w+ \//.test(note.name) &&
      !FILE_ROUTE.test(note.name)
    )
      add(`http ${note.name}`);
    if (note.kind === 'call' && note.noun === 'operation') add(`operation ${note.name}`);
    if (note.kind === 'call' && note.noun !== 'http' && note.failed)
      add(`${note.noun} ${note.name} (failed)`);
  }
  const messages = RECORDERS.flatMap((recorder) =>
    messagesOf(notes, recorder.protocol).map((message) => ({
      ...message,
      role: recorder.roleOf(message.text),
    })),
  );
  for (const { direction, text, role } of messages) {
    // Heartbeats depend on how long a visit happened to be quiet.
    if (role === undefined || role === 'heartbeat') continue;
    add(`messages ${direction}`);
    // Each client words its greeting in its own way.
    if (role !== 'greeting') add(`bytes ${direction}`, Buffer.byteLength(text));
  }
  for (const event of captureSockets(notes, {}).events) {
    if (!('params' in event)) continue;
    const key = `${event.kind} ${event.name}`;
    add(key);
    getOrCreate(shapes, key, () => new Set()).add(`(${event.params.map(shapeOf).join(', ')})`);
  }
  return counts;
}

function spread(visits: Counts[], key: string): { mean: number; squaredError: number } {
  const values = visits.map((counts) => counts.get(key) ?? 0);
  const mean = values.reduce((sum, value) => sum + value, 0) / Math.max(1, values.length);
  const squares = values.reduce((sum, value) => sum + (value - mean) ** 2, 0);
  return { mean, squaredError: values.length > 1 ? squares / (values.length - 1) / values.length : 0 };
}

function compareCpu(browsers: VisitGroup, replays: VisitGroup): FidelityRow[] {
  return Object.entries(browsers.cpuMs).flatMap(([name, totalMs]): FidelityRow[] => {
    const replayedMs = replays.cpuMs[name];
    if (replayedMs === undefined) return [];
    const real = totalMs / browsers.visits.length;
    const copy = replayedMs / replays.visits.length;
    const gapMs = Math.abs(copy - real);
    const isNoise = gapMs * browsers.visits.length < CPU_NOISE_MS;
    const verdictIfFar = isNoise ? 'unsure' : 'differs';
    const verdict = real > 0 && gapMs <= CPU_TOLERANCE * real ? 'close' : verdictIfFar;
    return [{ kind: 'cpu', name, browsers: real, replays: copy, verdict }];
  });
}

/** `mentions` says whether the replayed file has a name in it at all: a rare call that it lacks is no matter of chance. */
export function compareSides(
  browsers: VisitGroup,
  replays: VisitGroup,
  mentions: (name: string) => boolean,
): FidelityRow[] {
  const shapes = [new Map<string, Set<string>>(), new Map<string, Set<string>>()] as const;
  const real = browsers.visits.map((notes) => count(notes, shapes[0]));
  const copied = replays.visits.map((notes) => count(notes, shapes[1]));
  const keys = new Set([...real, ...copied].flatMap((counts) => [...counts.keys()]));
  const rows = [...keys].map((key): FidelityRow => {
    const kind = key.slice(0, key.indexOf(' ')) as FidelityRow['kind'];
    const name = key.slice(key.indexOf(' ') + 1);
    const a = spread(real, key);
    const b = spread(copied, key);
    const row = { kind, name, browsers: a.mean, replays: b.mean };
    const [sent = [], resent = []] = shapes.map((side) => [...(side.get(key) ?? [])]);
    if (sent.length === 1 && resent.length === 1 && sent[0] !== resent[0])
      return { ...row, verdict: 'differs', detail: `browsers send ${sent[0]}, replays ${resent[0]}` };
    const gap = Math.abs(a.mean - b.mean);
    if (gap === 0) return { ...row, verdict: 'same' };
    if ((kind === 'messages' || kind === 'bytes') && gap <= TRAFFIC_TOLERANCE * a.mean)
      return { ...row, verdict: 'close' };
    const isLacking = sent.length > 0 && resent.length === 0 && !mentions(name);
    return {
      ...row,
      verdict:
        isLacking || gap > CHANCE_ERRORS * Math.sqrt(a.squaredError + b.squaredError) ? 'differs' : 'unsure',
    };
  });
  const order = ['method', 'subscription', 'send', 'operation', 'http', 'step', 'messages', 'bytes'];
  return [
    ...rows.sort((a, b) => order.indexOf(a.kind) - order.indexOf(b.kind)),
    ...compareCpu(browsers, replays),
  ];
}
