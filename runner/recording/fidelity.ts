// Whether replays do what browsers do. No I/O.
import type { Note } from '../core/notes.ts';
import { isObject, parseJson, type Json } from './capture/types.ts';
import { isMachineMade } from './values/secrets.ts';

/** How far messages and bytes may differ. Meteor packs answers together when it is busy, and ids and text vary in length. */
const TRAFFIC_TOLERANCE = 0.1;
const CPU_TOLERANCE = 0.2;
/** A difference below this, over all visits, is within what a collection of garbage or a compiler's run costs. */
const CPU_NOISE_MS = 200;
/** Standard errors by which two means may differ by chance. */
const CHANCE = 3;
/** How many of a page's files are fetched depends on its cache. Their cost is in the CPU. */
export const FILE =
  /\.(m?js|css|map|png|jpe?g|gif|svg|webp|avif|ico|woff2?|ttf|otf|webm|mp[34]|ogg|wav)$|\/sockjs\//i;

export interface Comparison {
  kind: 'method' | 'subscription' | 'http' | 'step' | 'messages' | 'bytes' | 'cpu';
  name: string;
  /** Per visit. */
  browsers: number;
  replays: number;
  /** `close` is within the tolerance. `unsure` is not, but chance or noise may be why. */
  verdict: 'same' | 'close' | 'unsure' | 'differs';
  detail?: string;
}

export interface Side {
  visits: Note[][];
  /** By probe, over all visits. */
  cpuMs: Record<string, number>;
}

type Counts = Map<string, number>;

function shapeOf(value: Json | undefined): string {
  if (Array.isArray(value)) return 'list';
  if (!isObject(value)) return value === null ? 'null' : typeof value;
  const fields = Object.keys(value).map((key) => (isMachineMade(key) ? ':id' : key));
  return `{${[...new Set(fields)].sort().join(', ')}}`;
}

/** Also adds the shapes of each call's parameters to `shapes`. */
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
      !FILE.test(note.name)
    )
      add(`http ${note.name}`);
    if (note.kind === 'call' && note.noun !== 'http' && note.failed)
      add(`${note.noun} ${note.name} (failed)`);
    const message = note.kind === 'message' ? parseJson(note.text) : undefined;
    // Heartbeats depend on how long a visit happened to be quiet.
    if (note.kind !== 'message' || !isObject(message) || message.msg === 'ping' || message.msg === 'pong')
      continue;
    add(`messages ${note.direction}`);
    // Each client words its greeting in its own way.
    if (message.msg !== 'connect') add(`bytes ${note.direction}`, Buffer.byteLength(note.text));
    const name = message.msg === 'method' ? message.method : message.msg === 'sub' && message.name;
    if (note.direction !== 'sent' || typeof name !== 'string') continue;
    const key = `${message.msg === 'sub' ? 'subscription' : 'method'} ${name}`;
    add(key);
    const params = Array.isArray(message.params) ? message.params : [];
    shapes.set(key, (shapes.get(key) ?? new Set<string>()).add(`(${params.map(shapeOf).join(', ')})`));
  }
  return counts;
}

function spread(visits: Counts[], key: string): { mean: number; squaredError: number } {
  const values = visits.map((counts) => counts.get(key) ?? 0);
  const mean = values.reduce((sum, value) => sum + value, 0) / Math.max(1, values.length);
  const squares = values.reduce((sum, value) => sum + (value - mean) ** 2, 0);
  return { mean, squaredError: values.length > 1 ? squares / (values.length - 1) / values.length : 0 };
}

function compareCpu(browsers: Side, replays: Side): Comparison[] {
  return Object.entries(browsers.cpuMs).flatMap(([name, totalMs]): Comparison[] => {
    const replayedMs = replays.cpuMs[name];
    if (replayedMs === undefined) return [];
    const [real, copy] = [totalMs / browsers.visits.length, replayedMs / replays.visits.length];
    const gapMs = Math.abs(copy - real);
    const isNoise = gapMs * browsers.visits.length < CPU_NOISE_MS;
    const verdict = real > 0 && gapMs <= CPU_TOLERANCE * real ? 'close' : isNoise ? 'unsure' : 'differs';
    return [{ kind: 'cpu', name, browsers: real, replays: copy, verdict }];
  });
}

/** `mentions` says whether the replayed file has a name in it at all: a rare call that it lacks is no matter of chance. */
export function compareSides(
  browsers: Side,
  replays: Side,
  mentions: (name: string) => boolean,
): Comparison[] {
  const shapes = [new Map<string, Set<string>>(), new Map<string, Set<string>>()] as const;
  const real = browsers.visits.map((notes) => count(notes, shapes[0]));
  const copied = replays.visits.map((notes) => count(notes, shapes[1]));
  const keys = new Set([...real, ...copied].flatMap((counts) => [...counts.keys()]));
  const rows = [...keys].map((key): Comparison => {
    const [kind, name] = [
      key.slice(0, key.indexOf(' ')) as Comparison['kind'],
      key.slice(key.indexOf(' ') + 1),
    ];
    const [a, b] = [spread(real, key), spread(copied, key)];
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
      verdict: isLacking || gap > CHANCE * Math.sqrt(a.squaredError + b.squaredError) ? 'differs' : 'unsure',
    };
  });
  const order = ['method', 'subscription', 'http', 'step', 'messages', 'bytes'];
  return [
    ...rows.sort((a, b) => order.indexOf(a.kind) - order.indexOf(b.kind)),
    ...compareCpu(browsers, replays),
  ];
}
