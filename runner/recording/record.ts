// Runs a browser journey, writes down what it sent, and proves the result by replaying it.
import { UsageError } from '../model/errors.ts';
import type { Summary } from '../model/summary.ts';
import { plural } from '../outputs/format.ts';
import { parseJson } from './capture/types.ts';
import { captureVisit } from './capture/visit.ts';
import { compose, type Recording } from './compose.ts';
import { withEnvironment, type Studio } from './studio.ts';

/** Enough that a choice between two shows both ways in 99 recordings of 100. */
const RECORDED_VISITS = 8;
/** At a scale of 0, the length that a pause would have had is lost. */
const LEAST_SCALE = 1e-4;
/** So that a visit's id differs from its user's number, and from its row's, and a value can be traced to one of them. */
const FIRST_ID_GAP = 10;

/** The journey does not work in a browser, which is no fault of the flags. */
export class NotRecorded extends UsageError {}

/** Why visits did not pass, if any did not. */
export function failureOf({ visits, errors, reasons }: Summary): string | undefined {
  if (visits.started > 0 && visits.passed + visits.abandoned === visits.started) return undefined;
  const [first] = errors;
  if (!first) return reasons.join(' ') || 'no visit finished';
  const place = [first.step && `step "${first.step}"`, first.location].filter(Boolean).join(', ');
  return place ? `${first.message} (${place})` : first.message;
}

function caveats({ job, returning }: Studio, { websockets }: Summary): string[] {
  const { storageState } = job.plan.scenarios[0]?.use ?? {};
  return [
    websockets && 'The page also used a WebSocket that is not DDP, which is not replayed.',
    returning > 0 &&
      'Replays come as new users, with nothing in their cache, though "people.returning" is set.',
    storageState !== undefined &&
      'The browsers started from "storageState"; what they took from it is the same for all replays.',
    job.plan.thinkScale < 1 &&
      'Pauses were shortened while recording, so calls that the page makes on a timer may be missing.',
  ].filter((caveat) => typeof caveat === 'string');
}

export async function record(
  studio: Studio,
  crowd: { visits?: number; users?: number } = {},
): Promise<Recording & { visits: number }> {
  const { plan, secrets } = studio.job;
  const visits = crowd.visits ?? Math.min(RECORDED_VISITS, studio.rows);
  const app = new URL(plan.url);
  const thinkScale = Math.max(LEAST_SCALE, plan.thinkScale);
  studio.console.print(`Recording ${plural(visits, 'visit')} of "${studio.name}" in browsers…`);
  studio.spent.visits += FIRST_ID_GAP;
  const users = crowd.users ?? RECORDED_VISITS;
  const { summary, notes, shared } = await studio.take({ load: { users, visits }, thinkScale });

  const finished = notes.flatMap((visit) => captureVisit(visit, app, thinkScale) ?? []);
  const captures = finished.filter(({ reconnected }) => !reconnected);
  const problem = failureOf(summary) ?? 'the connection was lost, and made again';
  if (captures.length <= visits / 2) {
    throw new NotRecorded(
      `${visits - captures.length} of ${plural(visits, 'browser visit')} could not be recorded: ${problem}`,
      'make the journey pass first: "busload try" shows one visit, step by step',
    );
  }
  const warnings = caveats(studio, summary);
  if (captures.length < visits)
    warnings.push(`${visits - captures.length} of ${visits} visits were left out: ${problem}`);
  const setting = { name: studio.name, app, env: process.env, secrets, warnings };
  return {
    ...compose(captures, { ...setting, shared: parseJson(JSON.stringify(shared)) }),
    visits: captures.length,
  };
}

/** Replays the file, and resolves to what went wrong, if anything did. */
export async function prove(
  studio: Studio,
  file: string,
  { environment, hasLogin }: Recording,
): Promise<string | undefined> {
  // A user's second visit takes another way than its first.
  const load = { users: 1, visits: hasLogin ? 2 : 1 };
  const attempt = async (thinkScale?: number): Promise<string | undefined> =>
    failureOf((await studio.take({ replay: file, load, thinkScale })).summary);
  return withEnvironment(environment, async () => {
    const hurried = await attempt(0);
    // The app may refuse a user who answers too fast.
    return hurried !== undefined && studio.job.plan.thinkScale > 0 ? attempt() : hurried;
  });
}
