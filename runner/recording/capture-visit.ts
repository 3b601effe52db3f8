// Turns one visit's notes into its events, in order, nested in its steps.
import type { Draw, Note } from '../core/notes.ts';
import type { SocketCapture } from './source/recorder.ts';
import { socketTrafficOf } from './recorders.ts';
import { readRequests } from './capture/requests.ts';
import type {
  CapturedVisit,
  CapturedEvent,
  Marker,
  CapturedRequest,
  CapturedStep,
  CapturedThink,
} from './capture/types.ts';
import { SKEW_MS } from './capture/types.ts';

/** What is sent this far into a pause was not set off by the input before it. */
const MID_PAUSE_MS = 400;

function ofKind<Kind extends Note['kind']>(notes: Note[], kind: Kind): (Note & { kind: Kind })[] {
  return notes.filter((note): note is Note & { kind: Kind } => note.kind === kind);
}

function mark(kind: Marker['kind'], at: number): Marker {
  return { kind, key: kind, at, doneAt: at };
}

function keyedDraws(draws: Draw[]): Map<string, Draw> {
  const counts = new Map<string, number>();
  return new Map(
    draws.map((draw) => {
      const line = `${draw.location} ${draw.call}`;
      counts.set(line, (counts.get(line) ?? 0) + 1);
      return [`${line} ${counts.get(line)}`, draw];
    }),
  );
}

/** A connection ends with its page, which is when the next page is asked for. */
function disconnects({ gaps }: SocketCapture, requests: CapturedRequest[], bodyAt: number): Marker[] {
  return gaps
    .filter(({ from, to }) => from <= to && !(from <= bodyAt && bodyAt <= to))
    .map(({ from, to }) => {
      const page = requests.findLast(({ isDocument, at }) => isDocument && at <= to);
      return mark('disconnect', (page && page.at > from - MID_PAUSE_MS ? page.at : to) - SKEW_MS / 10);
    });
}

/** What an input sets off often goes out just after the next pause has begun, so a pause is ordered by its end. */
function sortTimeOf(event: CapturedEvent): number {
  return event.kind === 'think' ? event.doneAt : event.at;
}

/** Makes one pause of a series of keystrokes, and puts files that load side by side in a fixed order. */
function mergeRuns(events: CapturedEvent[]): CapturedEvent[] {
  const runs: CapturedEvent[][] = [];
  const joins = (event: CapturedEvent | undefined): string | undefined =>
    event?.kind === 'asset' || (event?.kind === 'think' && !event.pause) ? event.kind : undefined;
  for (const event of events) {
    const run = runs.at(-1);
    if (run && joins(event) && joins(event) === joins(run[0])) run.push(event);
    else runs.push([event]);
  }
  return runs.flatMap((run): CapturedEvent[] => {
    const [first] = run;
    if (first?.kind === 'step') return [{ ...first, events: mergeRuns(first.events) }];
    if (first?.kind !== 'think') return run.sort((a, b) => Number(a.key > b.key) - Number(a.key < b.key));
    const ms = (run as CapturedThink[]).reduce((sum, think) => sum + think.ms, 0);
    return [{ ...first, ms, doneAt: run.at(-1)?.doneAt ?? first.doneAt }];
  });
}

/** Puts each event inside the innermost step that was running. */
function nest(events: CapturedEvent[], omissions: string[]): CapturedEvent[] {
  const top: CapturedEvent[] = [];
  const open: { step: CapturedStep; fullName: string }[] = [];
  const depth = (event: CapturedEvent): number => (event.kind === 'step' ? event.name.length : Infinity);
  for (const event of events.toSorted((a, b) => sortTimeOf(a) - sortTimeOf(b) || depth(a) - depth(b) || 0)) {
    const holds = ({ step, fullName }: (typeof open)[number]): boolean =>
      sortTimeOf(event) <= step.doneAt && (event.kind !== 'step' || event.name.startsWith(`${fullName} > `));
    for (let last = open.at(-1); last && !holds(last); last = open.at(-1)) {
      if (event.kind === 'step' && event.at < last.step.doneAt - SKEW_MS)
        omissions.push('Steps that ran side by side are replayed one after the other.');
      open.pop();
    }
    const parent = open.at(-1);
    (parent?.step.events ?? top).push(event);
    if (event.kind !== 'step') continue;
    open.push({ step: event, fullName: event.name });
    if (parent) event.name = event.name.slice(`${parent.fullName} > `.length);
  }
  return mergeRuns(top);
}

/** A warning for each call that no input or answer can have set off. */
function timerWarnings(traffic: CapturedEvent[], thinks: CapturedThink[]): string[] {
  const late = traffic.filter(
    ({ kind, at }) =>
      ['method', 'subscription', 'request'].includes(kind) &&
      thinks.some(
        (think) =>
          think.at < at &&
          at < think.doneAt &&
          at - Math.max(think.at, ...traffic.map(({ doneAt }) => (doneAt <= at ? doneAt : 0))) > MID_PAUSE_MS,
      ),
  );
  return late.map(
    (event) =>
      `${'name' in event ? event.name : ''} was sent in the middle of a pause, perhaps by a timer; a replay sends it as the pause begins.`,
  );
}

/** Undefined for a visit that neither passed nor chose to leave. */
export function captureVisit(notes: Note[], app: URL, thinkScale: number): CapturedVisit | undefined {
  const [begin] = ofKind(notes, 'begin');
  const [end] = ofKind(notes, 'end');
  if (!begin || !end || !['passed', 'abandoned'].includes(end.record.outcome)) return undefined;
  const draws = ofKind(notes, 'draw');
  const personal = [...Object.values(begin.row), ...draws.map(({ value }) => value)];
  const { recorder, messages } = socketTrafficOf(notes);
  const sockets = recorder.capture(messages, app);
  const { requests, omissions } = readRequests(
    ofKind(notes, 'exchange').map(({ exchange }) => exchange),
    app,
    new Set(personal.filter((value): value is string => typeof value === 'string' && value !== '')),
    (url) => recorder.isTransport(url),
  );
  const thinks = ofKind(notes, 'think').map(({ from, to, pause, askedMs }): CapturedThink => ({
    kind: 'think',
    key: `think ${pause?.kind === 'fixed' ? 'fixed' : JSON.stringify(pause)}`,
    at: from,
    doneAt: to,
    pause,
    // A video takes its time whatever the scale.
    ms: askedMs === undefined ? to - from : askedMs / thinkScale,
  }));
  const steps = ofKind(notes, 'step').map(({ name, from, to }): CapturedStep => {
    return { kind: 'step', key: `step ${name}`, name, at: from, doneAt: to, events: [] };
  });
  const parts = ofKind(notes, 'part');
  const bodyAt = parts.some(({ name }) => name === 'login') ? (parts.at(-1)?.at ?? 0) : 0;
  const traffic = [...sockets.events, ...requests];
  const events = [...steps, ...thinks, ...traffic, ...disconnects(sockets, requests, bodyAt)];
  if (end.record.outcome === 'abandoned') events.push(mark('leave', end.at));
  omissions.push(...sockets.omissions, ...timerWarnings(traffic, thinks));
  const part = (isLogin: boolean): CapturedEvent[] =>
    nest(
      events.filter(({ at }) => at < bodyAt === isLogin),
      omissions,
    );
  return {
    id: end.record.id,
    user: end.record.user,
    row: begin.row,
    beganAt: begin.at,
    login: part(true),
    events: part(false),
    draws: keyedDraws(draws),
    changes: sockets.changes,
    passwords: ofKind(notes, 'password').map(({ text }) => text),
    protocol: recorder.protocol,
    socket: sockets.socket,
    reconnected: sockets.reconnected,
    omissions,
  };
}
