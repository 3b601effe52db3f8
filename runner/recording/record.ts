// Runs a browser journey, writes down what it sent, and proves the result by replaying it.
import { exchangesOf } from './capture/notes.ts';
import { credentialsIn } from '../core/url-credentials.ts';
import { reasonsFor } from '../gate/calls.ts';
import { UsageError } from '../core/errors.ts';
import type { Note } from '../core/notes.ts';
import type { Summary } from '../core/summary.ts';
import { plural } from '../core/format.ts';
import { parseJson, type CapturedVisit } from './capture/types.ts';
import { captureVisit, captureVisits, hasFinished } from './capture-visit.ts';
import { compose, type Recording } from './compose.ts';
import { differences } from './proof/index.ts';
import { withEnvironment, type TrialResult, type TrialRunner } from './trial-runner.ts';

/** Enough that a choice between two shows both ways in 99 recordings of 100. */
const RECORDED_VISITS = 8;
export const PROVED_VISITS = 3;
const MAX_CLAUSES = 3;
/** At a scale of 0, the length that a pause would have had is lost. */
const MIN_SCALE = 1e-4;
/** So that a visit's id differs from its user's number, and from its row's, and a value can be traced to one of them. */
const FIRST_ID_GAP = 10;

/** The journey does not work in a browser, which is no fault of the flags. */
export class NotRecorded extends UsageError {}

export type Recorded = Recording & {
  visits: number;
  browsers: CapturedVisit[];
};

/** The browsers' visits that other users are to stand for. `warnings` are about a recording of them. */
export interface BrowserVisits extends Pick<TrialResult, 'notes' | 'shared' | 'shortfalls'> {
  captures: CapturedVisit[];
  thinkScale: number;
  warnings: string[];
}

/** Why visits did not pass, or their calls failed, if any did. */
export function failureOf({ visits, errors, reasons, failedCalls = [] }: Summary): string | undefined {
  if (visits.started > 0 && visits.passed + visits.abandoned === visits.started)
    return reasonsFor(failedCalls)[0];
  const [first] = errors;
  if (!first) return reasons.join(' ') || 'no visit finished';
  const where = [first.step && `step "${first.step}"`, first.location].filter(Boolean).join(', ');
  return where ? `${first.message} (${where})` : first.message;
}

function caveats({ job, returning }: TrialRunner): string[] {
  const { storageState } = job.plan.scenarios[0]?.use ?? {};
  return [
    returning > 0 &&
      'Replays come as new users, with nothing in their cache, though "people.returning" is set.',
    storageState !== undefined &&
      'The browsers started from "storageState"; what they took from it is the same for all replays.',
    job.plan.thinkScale < 1 &&
      'Pauses were shortened while recording, so calls that the page makes on a timer may be missing.',
  ].filter((caveat) => typeof caveat === 'string');
}

/** How many visits to record and to prove the recording with. Each takes a row, so a small data file makes them fewer. */
export function visitsFor(
  { rowsLeft, rows }: TrialRunner,
  asked?: number,
): { recorded: number; proved: number } {
  const proved = Math.max(1, Math.min(PROVED_VISITS, Math.floor(rowsLeft / 4)));
  return { recorded: asked ?? Math.max(1, Math.min(RECORDED_VISITS, rows, rowsLeft - proved)), proved };
}

export function savesAnswers(notes: Note[][]): boolean {
  return notes.some((ofVisit) => ofVisit.some(({ kind }) => kind === 'saved'));
}

export function usesDeliveries(notes: Note[][]): boolean {
  return notes.some((ofVisit) => ofVisit.some(({ kind }) => kind === 'delivery'));
}

export function waitsForOthers(notes: Note[][]): boolean {
  return notes.some((ofVisit) => ofVisit.some(({ kind }) => kind === 'wait'));
}

/** A replay's addresses are relative to the app's, so it can only have the credentials that the run is given. */
function checkCredentials(notes: BrowserVisits['notes'], { job: { plan } }: TrialRunner): void {
  const app = new URL(plan.url);
  if (credentialsIn(app) || plan.scenarios[0]?.use.httpCredentials) return;
  const opened = notes.flatMap(exchangesOf).map(({ url }) => new URL(url));
  if (opened.some((url) => credentialsIn(url)?.origin === app.origin))
    throw new NotRecorded(
      'the journey opens the app with a password in the URL, and a recording keeps no password',
      "give it in --url instead, as http://USER:PASSWORD@host, and open the page with page.goto('/')",
    );
}

/** Throws unless most of the visits pass. */
export async function sendBrowsers(
  trials: TrialRunner,
  crowd: { visits?: number; users?: number } = {},
): Promise<BrowserVisits> {
  const { plan } = trials.job;
  const { recorded: visits, proved } = visitsFor(trials, crowd.visits);
  trials.requireRows(visits + proved);
  const app = new URL(plan.url);
  const thinkScale = Math.max(MIN_SCALE, plan.thinkScale);
  trials.console.print(`Recording ${plural(visits, 'visit')} of "${trials.name}" in browsers…`);
  trials.used.visits += FIRST_ID_GAP;
  const users = crowd.users ?? RECORDED_VISITS;
  const { summary, notes, shared, shortfalls } = await trials.run({ load: { users, visits }, thinkScale });
  const [failedCall] = reasonsFor(summary.failedCalls ?? []);
  if (failedCall !== undefined)
    throw new NotRecorded(
      `the app did not do the browsers' work. ${failedCall}`,
      'a replay would take that failure for granted',
    );

  checkCredentials(notes, trials);
  const finished = captureVisits(notes, app, thinkScale, plan.websocket);
  const captures = finished.filter(({ reconnected }) => !reconnected);
  const problem = failureOf(summary) ?? 'the connection was lost, and made again';
  if (captures.length <= visits / 2) {
    throw new NotRecorded(
      `${visits - captures.length} of ${plural(visits, 'browser visit')} could not be recorded: ${problem}`,
      'make the journey pass first: "busload try" shows one visit, step by step',
    );
  }
  const warnings = caveats(trials);
  if (savesAnswers(notes))
    warnings.push(
      'The journey calls audit.saved(), which is not recorded. Add it to the file, or check replays with --stored.',
    );
  if (usesDeliveries(notes) || waitsForOthers(notes))
    warnings.push(
      'Deliveries and waits for others are not recorded. Add delivery.send, delivery.receive and person.waitForOthers to the file, where the journey has them.',
    );
  if (captures.length < visits)
    warnings.push(`${visits - captures.length} of ${visits} visits were left out: ${problem}`);
  return { notes, captures, shared, shortfalls, thinkScale, warnings };
}

export function composeRecording({ name, job }: TrialRunner, visits: BrowserVisits): Recorded {
  const { captures, shared, warnings } = visits;
  const setting = { name, app: new URL(job.plan.url), env: process.env, secrets: job.secrets, warnings };
  const recording = compose(captures, { ...setting, shared: parseJson(JSON.stringify(shared)) });
  checkShortfalls(visits);
  return { ...recording, visits: captures.length, browsers: captures };
}

export function checkShortfalls({ shortfalls: [first] }: BrowserVisits): void {
  if (first !== undefined) throw new NotRecorded(first, '"busload try" shows one visit, step by step');
}

export function joinClauses(clauses: string[]): string | undefined {
  return clauses.length > 0 ? clauses.slice(0, MAX_CLAUSES).join('; ') : undefined;
}

/** Replays the file, and resolves to why the replays cannot stand for the browsers, if they cannot. */
export async function prove(
  trials: TrialRunner,
  file: string,
  recorded: Recorded,
): Promise<string | undefined> {
  const { environment, hasLogin, flaws, doubts, browsers } = recorded;
  const { url, websocket: rules } = trials.job.plan;
  const known = joinClauses(flaws);
  if (known !== undefined) return known;
  const users = Math.min(PROVED_VISITS, trials.rows, trials.rowsLeft);
  // A user's second visit takes another way than its first.
  const load = { users, visits: Math.min(trials.rowsLeft, hasLogin ? users + 1 : users) };
  // The recorded visits were their users' first.
  const isFirst = (notes: Note[]): boolean =>
    !hasLogin || notes.some((note) => note.kind === 'part' && note.name === 'login');
  const attempt = async (thinkScale?: number): Promise<string | undefined> => {
    const { summary, notes } = await trials.run({ replay: file, isTranscribed: true, load, thinkScale });
    const capture = (finished: boolean): CapturedVisit[] =>
      notes
        .filter((visit) => isFirst(visit) && hasFinished(visit) === finished)
        .flatMap((visit) => captureVisit(visit, new URL(url), 1, { rules }) ?? []);
    const found = differences({ browsers, replays: capture(true) }, capture(false));
    return joinClauses([...found, ...[failureOf(summary) ?? []].flat()]);
  };
  return withEnvironment(environment, async () => {
    const hurried = await attempt(0);
    // The app may refuse a user who answers too fast.
    const mayRetry = trials.job.plan.thinkScale > 0 && trials.rowsLeft >= load.visits;
    const failure = hurried !== undefined && mayRetry ? await attempt() : hurried;
    return failure ?? joinClauses(doubts);
  });
}
