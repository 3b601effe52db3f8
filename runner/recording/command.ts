// `busload record`, from its settings to its result.
import { withInspection } from '../config/journeys.ts';
import type { Entry, Settings } from '../config/settings.ts';
import { UsageError } from '../core/errors.ts';
import { plural } from '../core/format.ts';
import { stripControls } from '../outputs/text.ts';
import { inspectJourneys } from '../single-run/inspect.ts';
import type { RunConsole } from '../single-run/run.ts';
import { withSetUp } from '../single-run/with-set-up.ts';
import { withServer } from '../single-run/with-server.ts';
import type { Recording } from './compose.ts';
import { checkWritable, exists, shown, writeRecording } from './output.ts';
import { composeRecording, prove, sendBrowsers, visitsFor } from './record.ts';
import { TrialRunner, withEnvironment } from './trial-runner.ts';
import { verify, visitsToVerify, type Fidelity } from './verify.ts';

/** Begins a file that is not proved, whose replays could pass and store nothing. */
const UNPROVED = `throw new Error('This recording is not proved, as "busload record" said. Mend it, then delete this line.');\n`;

export interface RecordOptions {
  /** An absolute path. */
  file: string;
  /** `check` never writes. `verify` writes only if there is no file yet, or with `force`. */
  mode: 'record' | 'verify' | 'check';
  force: boolean;
  visits?: number;
  users?: number;
  verifyVisits?: number;
}

/** What `--json` prints. */
export interface RecordResult {
  status: Fidelity['status'];
  reasons: string[];
  file: string;
  /** Absent when an existing file was checked. */
  recording?: { visits: number; warnings: string[]; environment: string[]; columns: string[] };
  fidelity?: Fidelity;
}

/** Loads the browser journey. If a `replay` file is to be checked, also makes sure that it is a protocol journey. */
async function inspectFiles(
  settings: Settings,
  replay: string | undefined,
  { print, signal }: RunConsole,
): Promise<[Settings, Entry]> {
  const entries = [...settings.entries, ...(replay ? [{ journey: replay }] : [])];
  const inspection = await inspectJourneys({ ...settings, entries }, { print, signal, isQuiet: true });
  const inspected = withInspection({ ...settings, entries }, inspection);
  const copy = replay ? inspected.entries.pop() : undefined;
  if (replay && copy?.found?.[0]?.kind !== 'protocol')
    throw new UsageError(
      `${shown(replay)} is not a protocol journey`,
      'name the file that "busload record" wrote',
    );
  const [entry] = inspected.entries;
  const names = inspected.entries.flatMap(({ found = [] }) => found.map(({ name }) => name));
  if (entry && names.length === 1) return [inspected, entry];
  throw new UsageError(
    `there are ${names.length} journeys or tests here, and a recording is of one`,
    ["choose one, by its scenario's name or with --grep:", ...names.slice(0, 10)].join('\n'),
  );
}

function announce(recording: Recording & { visits: number }, file: string, print: RunConsole['print']): void {
  print(`Wrote ${shown(file)}, from ${plural(recording.visits, 'visit')}.`);
  for (const warning of recording.warnings) print(`! ${stripControls(warning)}`);
  for (const { name } of recording.environment.filter(({ isNew }) => isNew))
    print(`! A secret was kept out of the file. Set ${name} in the environment to run it.`);
}

export function runRecord(given: Settings, order: RecordOptions, console: RunConsole): Promise<RecordResult> {
  return withSetUp(given, console, (settings) => record(settings, order, console));
}

async function record(given: Settings, order: RecordOptions, console: RunConsole): Promise<RecordResult> {
  const { file, mode, force, users } = order;
  const { print } = console;
  if (mode === 'check' && !exists(file))
    throw new UsageError(`there is no recording ${shown(file)} to check`, 'write one with --output');
  const writes = mode === 'record' || (mode === 'verify' && (force || !exists(file)));
  const guard = (): void => given.entries.forEach(({ journey }) => checkWritable(file, journey, force));
  if (writes) guard();
  const [inspected, entry] = await inspectFiles(given, writes ? undefined : file, console);
  if (entry.found?.[0]?.group !== undefined)
    throw new UsageError(
      'a journey with a group cannot be recorded, since its members do different things',
      'send its crowd as light users, with --engine light; or write it as a protocolJourney with the same group',
    );

  return withServer(inspected, console, async (runningServer): Promise<RecordResult> => {
    const trials = await TrialRunner.open({ ...inspected, runningServer }, entry, console);
    const { recorded, proved } = writes ? visitsFor(trials, order.visits) : { recorded: 0, proved: 0 };
    // With a login, the proof makes one visit more.
    if (mode !== 'record')
      trials.requireRows(recorded + proved + Number(writes) + visitsToVerify(order.verifyVisits));
    const recording = writes ? composeRecording(trials, await sendBrowsers(trials, order)) : undefined;
    const outcome: RecordResult = { status: 'passed', reasons: [], file };
    if (recording) {
      // It may have been edited in the meantime.
      guard();
      writeRecording(file, recording.source);
      announce(recording, file, print);
      const { visits, warnings, columns, environment } = recording;
      outcome.recording = { visits, warnings, columns, environment: environment.map(({ name }) => name) };
      const failure = await prove(trials, file, recording);
      if (failure !== undefined) {
        writeRecording(file, UNPROVED + recording.source);
        return { ...outcome, status: 'failed', reasons: [`The replay is not proved: ${failure}`] };
      }
      print('Replayed it: the app answered the replays as it answered the browsers.');
    } else
      print(
        `Checking ${shown(file)} as it is.${mode === 'verify' ? ' With --force it would be recorded again.' : ''}`,
      );
    if (mode === 'record') return outcome;
    const crowd = { users, visits: order.verifyVisits };
    const fidelity = await withEnvironment(recording?.environment ?? [], () => verify(trials, file, crowd));
    return { ...outcome, status: fidelity.status, reasons: fidelity.reasons, fidelity };
  });
}
