// Chooses who makes the load of a hybrid run: the cheapest kind of user that is proved to do the browsers' work.
import { UsageError } from '../core/errors.ts';
import type { Note } from '../core/notes.ts';
import { plural } from '../core/format.ts';
import { stripControls } from '../outputs/text.ts';
import { captureVisits, hasFinished } from './capture-visit.ts';
import { ofKind } from './capture/notes.ts';
import { writes } from '../protocols/http/routes.ts';
import type { CapturedEvent, CapturedVisit } from './capture/types.ts';
import type { Recording } from './compose.ts';
import { writeRecording } from './output.ts';
import { hasLeft } from './proof/effects.ts';
import { differences } from './proof/index.ts';
import { differingCalls, missingFields, skippedWaits } from './proof/light.ts';
import {
  checkShortfalls,
  composeRecording,
  failureOf,
  joinClauses,
  NotRecorded,
  prove,
  PROVED_VISITS,
  savesAnswers,
  sendBrowsers,
  usesDeliveries,
  waitsForOthers,
  type BrowserVisits,
} from './record.ts';
import type { TrialRunner } from './trial-runner.ts';

export type Crowd = { kind: 'replay'; recording: Recording } | { kind: 'light' };

/** A refusal is the reason that a kind of user cannot serve, unless the browsers are what failed. */
function reasonOf(error: unknown): string {
  if (!(error instanceof UsageError) || error instanceof NotRecorded) throw error;
  return error.hint?.includes('doctor') ? `${error.message} (${error.hint})` : error.message;
}

/** The recording, or why it is not proved. */
async function tryReplay(
  trials: TrialRunner,
  browsers: BrowserVisits,
  file: string,
): Promise<Recording | string> {
  const recording = composeRecording(trials, browsers);
  writeRecording(file, recording.source);
  return (await prove(trials, file, recording)) ?? recording;
}

/** Why light users are not proved, if they are not. */
async function tryLight(trials: TrialRunner, browsers: BrowserVisits): Promise<string | undefined> {
  const { url, websocket: rules } = trials.job.plan;
  const { thinkScale } = browsers;
  const visits = Math.min(PROVED_VISITS, trials.rows, trials.rowsLeft);
  trials.requireRows(Math.max(1, visits));
  trials.console.print(`Comparing ${plural(visits, 'light user')} with the browsers…`);
  const { summary, notes } = await trials.run({ isLight: true, load: { users: visits, visits }, thinkScale });
  if (summary.visits.interrupted > 0)
    return summary.reasons[0]?.replace(/, so their visits were interrupted.*|\.$/, '');
  const failure = failureOf(summary);
  if (failure !== undefined) return `a light user failed: ${failure}`;

  // Captured anew, since comparing them with replays has changed the first copies.
  const capture = (all: Note[][]): CapturedVisit[] => captureVisits(all, new URL(url), thinkScale, rules);
  const sides = {
    browsers: capture(browsers.notes).filter(({ reconnected }) => !reconnected),
    replays: capture(notes),
  };
  const asForReplays = differences(sides).map((clause) =>
    clause.replace(/\b(a|another) replay\b/g, '$1 light user'),
  );
  const whole = (all: Note[][]): Note[][] =>
    all.filter(
      (one) => hasFinished(one) && ofKind(one, 'end').every(({ record }) => record.outcome === 'passed'),
    );
  const stayed = (all: CapturedVisit[]): CapturedVisit[] => all.filter((visit) => !hasLeft(visit));
  if (whole(notes).length === 0) return 'no light user went to the end of the journey';
  const further = [
    ...differingCalls(whole(browsers.notes), whole(notes)),
    ...skippedWaits(whole(browsers.notes), whole(notes)),
    ...missingFields({ browsers: stayed(sides.browsers), replays: stayed(sides.replays) }),
  ];
  return joinClauses(asForReplays.length > 0 ? asForReplays : further);
}

export interface CrowdNeeds {
  /** The user has asked for light users. */
  skipsReplay: boolean;
  /** Saved keys are to be checked. */
  isAudited: boolean;
  isDisrupted: boolean;
}

/** What the run needs of its users that only the page's or the journey's own code can do. */
function beyondReplays(
  { notes, captures }: BrowserVisits,
  { isAudited, isDisrupted }: CrowdNeeds,
): string | undefined {
  if (isAudited && savesAnswers(notes)) return 'a replay does not call audit.saved()';
  if (usesDeliveries(notes) || waitsForOthers(notes)) return 'a replay does not play with other visits';
  const isUpToPage = (event: CapturedEvent): boolean =>
    (event.kind === 'request' && writes(event.method)) ||
    (event.kind === 'open' && event.protocol === 'websocket');
  return isDisrupted && captures.some(({ events }) => events.some(isUpToPage))
    ? "only the page's own code knows what to do when a disruption breaks its requests or its WebSocket"
    : undefined;
}

/** A replay is written to `file`. */
export async function chooseCrowd(trials: TrialRunner, file: string, needs: CrowdNeeds): Promise<Crowd> {
  const print = (line: string): void => trials.console.print(stripControls(line));
  const browsers = await sendBrowsers(trials);
  const replay =
    needs.skipsReplay || trials.group !== undefined
      ? undefined
      : (beyondReplays(browsers, needs) ?? (await tryReplay(trials, browsers, file).catch(reasonOf)));
  if (typeof replay === 'object') {
    for (const warning of replay.warnings) print(`! ${warning}`);
    print("The rest of the crowd goes as replays: they are the cheapest users, and did the browsers' work.");
    return { kind: 'replay', recording: replay };
  }
  const unproved =
    replay === undefined ? undefined : `the recording of "${trials.name}" is not proved: ${replay}`;
  checkShortfalls(browsers);
  const failure = await tryLight(trials, browsers).catch(reasonOf);
  if (failure !== undefined)
    throw new UsageError(
      unproved
        ? `${unproved}. Nor are light users: ${failure}`
        : `light users are not proved for "${trials.name}": ${failure}`,
      'leave out --browsers, to send only browsers; or mend the file that "busload record" writes, and run both as scenarios',
    );
  print(
    `The rest of the crowd goes as light users: they did the browsers' work${unproved ? `, and ${unproved}` : ''}.`,
  );
  return { kind: 'light' };
}
