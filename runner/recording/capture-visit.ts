// Turns one visit's notes into its events, in order, nested in its steps.
import type { Draw, Note } from '../core/notes.ts';
import type { CaptureSetting, SocketCapture } from './source/recorder.ts';
import { captureSockets, isTransport, operationIn } from './recorders.ts';
import { findScriptCookies } from './capture/cookies.ts';
import { exchangesOf, ofKind, personalTextsOf, receivedBy, sentBy } from './capture/notes.ts';
import { neededPushes } from './capture/pushes.ts';
import { readRequests } from './capture/requests.ts';
import { withCloses } from './capture/sockets.ts';
import type {
  CapturedVisit,
  CapturedEvent,
  CapturedLink,
  CapturedRequest,
  CapturedStep,
  CapturedThink,
} from './capture/types.ts';
import { SKEW_MS } from './capture/types.ts';
import { unreplayableIn } from './unreplayable.ts';

/** What is sent this far into a pause was not set off by the input before it. */
const MID_PAUSE_MS = 400;

export interface VisitSetting extends Pick<CaptureSetting, 'rules'> {
  /** Whether no other visit had that script or cookie. */
  isPersonal?: (text: string) => boolean;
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
function disconnects({ gaps }: SocketCapture, requests: CapturedRequest[], bodyAt: number): CapturedLink[] {
  return gaps
    .filter(({ from, to }) => from <= to && !(from <= bodyAt && bodyAt <= to))
    .map(({ protocol, from, to }) => {
      const page = requests.findLast(({ isDocument, at }) => isDocument && at <= to);
      const at = (page && page.at > from - MID_PAUSE_MS ? page.at : to) - SKEW_MS / 10;
      return { kind: 'disconnect', protocol, key: 'disconnect', at, doneAt: at };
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
      ['method', 'subscription', 'send', 'request'].includes(kind) &&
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

function thinksOf(notes: Note[], thinkScale: number): CapturedThink[] {
  return ofKind(notes, 'think').map(({ from, to, pause, askedMs }) => ({
    kind: 'think',
    key: `think ${pause?.kind === 'fixed' ? 'fixed' : JSON.stringify(pause)}`,
    at: from,
    doneAt: to,
    pause,
    // A video takes its time whatever the scale.
    ms: askedMs === undefined ? to - from : askedMs / thinkScale,
  }));
}

/** Whether the visit passed, or chose to leave. */
export function hasFinished(notes: Note[]): boolean {
  return ofKind(notes, 'end').some(({ record }) => ['passed', 'abandoned'].includes(record.outcome));
}

/** Undefined for a visit that has no beginning or no end. */
export function captureVisit(
  notes: Note[],
  app: URL,
  thinkScale: number,
  { rules, isPersonal = () => false }: VisitSetting = {},
): CapturedVisit | undefined {
  const [begin] = ofKind(notes, 'begin');
  const [end] = ofKind(notes, 'end');
  if (!begin || !end) return undefined;
  const draws = ofKind(notes, 'draw');
  const own = [...Object.values(begin.row), ...draws.map(({ value }) => value)];
  const ownValues = new Set(
    own.filter((value): value is string => typeof value === 'string' && value !== ''),
  );
  const exchanges = exchangesOf(notes);
  const scriptCookies = findScriptCookies(exchanges, isPersonal);
  const context = {
    app,
    ownValues,
    isPersonal,
    isTransport,
    operationIn,
    scriptCookies,
    sent: sentBy(notes),
  };
  const { requests, omissions } = readRequests(exchanges, context);
  const sockets = captureSockets(notes, { app, rules });
  const thinks = thinksOf(notes, thinkScale);
  const steps = ofKind(notes, 'step').map(({ name, from, to }): CapturedStep => {
    return { kind: 'step', key: `step ${name}`, name, at: from, doneAt: to, events: [] };
  });
  const parts = ofKind(notes, 'part');
  const bodyAt = parts.some(({ name }) => name === 'login') ? (parts.at(-1)?.at ?? 0) : 0;
  const pushes = sockets.events.filter((event) => event.kind === 'receive');
  const traffic = [...withCloses(sockets.events, requests, bodyAt), ...requests];
  const actions = [...steps, ...thinks, ...traffic.filter(({ kind }) => kind !== 'receive')];
  const events: CapturedEvent[] = [
    ...actions,
    ...neededPushes(pushes, actions),
    ...disconnects(sockets, requests, bodyAt),
  ];
  if (end.record.outcome === 'abandoned')
    events.push({ kind: 'leave', key: 'leave', at: end.at, doneAt: end.at });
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
    pushes,
    received: receivedBy(notes),
    reconnected: sockets.reconnected,
    omissions,
    flaws: [...sockets.flaws, ...unreplayableIn(notes, traffic, { app, scriptCookies })],
  };
}

/** Captures the browsers' visits that passed or chose to leave. Side by side, they show what is each one's own. */
export function captureVisits(
  visits: Note[][],
  app: URL,
  thinkScale: number,
  rules?: VisitSetting['rules'],
): CapturedVisit[] {
  const finished = visits.filter(hasFinished);
  const personal = personalTextsOf(finished);
  const setting = { rules, isPersonal: (text: string) => personal.has(text) };
  return finished.flatMap((notes) => captureVisit(notes, app, thinkScale, setting) ?? []);
}
