import { resolve } from 'node:path';
import { Command } from 'commander';
import { readSettings, type Flags } from '../config/flags.ts';
import { Cancelled } from '../coordinator/cancel.ts';
import * as busload from '../index.ts';
import { UsageError } from '../core/errors.ts';
import { painter, stripControls } from '../outputs/text.ts';
import type { RecordOptions } from '../recording/command.ts';
import { addGroup, addSuiteFlags, flag, number, repeatable, runFlagsNamed, whole } from './flags.ts';
import { signalExitCode, trapSignals } from './terminal/signals.ts';
import { printJson } from './terminal/stdio.ts';

const EXIT_CODES = { passed: 0, failed: 1, invalid: 3 };
/** The flags of `run` that mean the same for a recording. */
const SHARED = [
  'config',
  'seed',
  'data',
  'data-mode',
  'data-delimiter',
  'data-header-line',
  'timeout',
  'visit-timeout',
  'block',
  'allow',
  'browser',
];
const MAX_RECORDED = 100;
const MAX_VERIFIED = 1000;

interface RecordFlags extends Flags {
  output?: string;
  verify?: boolean;
  check?: string;
  force?: boolean;
  verifyVisits?: number;
}

function orderOf({
  output,
  verify,
  check,
  force = false,
  visits,
  users,
  verifyVisits,
}: RecordFlags): RecordOptions {
  const file = check ?? output;
  if (!file)
    throw new UsageError('no file to write', 'add --output survey.ddp.ts, or --check an existing one');
  if (check !== undefined && (output !== undefined || force || visits !== undefined))
    throw new UsageError(
      '--check writes nothing, so it takes no --output, --force or --visits',
      'leave them out',
    );
  const writingMode = verify ? 'verify' : 'record';
  const mode = check === undefined ? writingMode : 'check';
  if (mode === 'record' && verifyVisits !== undefined)
    throw new UsageError('--verify-visits goes with --verify', 'add --verify');
  return { file: resolve(file), mode, force, visits, users, verifyVisits };
}

async function recordInTerminal(journey: string, flags: RecordFlags): Promise<void> {
  const order = orderOf(flags);
  const settings = await readSettings([journey], { ...flags, visits: undefined, users: undefined }, busload);
  const [{ runRecord }, { NotRecorded }, { renderFidelity }] = await Promise.all([
    import('../recording/command.ts'),
    import('../recording/record.ts'),
    import('../recording/report.ts'),
  ]);
  const stream = flags.json ? process.stderr : process.stdout;
  const print = (line: string): void => void stream.write(`${line}\n`);
  const paint = painter(stream);
  const { signal, force } = trapSignals(print);
  try {
    const outcome = await runRecord(settings, order, { signal, force, print }).catch((error: unknown) => {
      if (!(error instanceof NotRecorded)) throw error;
      return {
        status: 'failed' as const,
        reasons: [error.message, `Hint: ${error.hint}`],
        file: order.file,
        fidelity: undefined,
      };
    });
    if (outcome.fidelity) renderFidelity(outcome.fidelity, paint).forEach(print);
    else
      outcome.reasons.forEach((reason, index) =>
        print(index === 0 ? paint('red', `✗ ${stripControls(reason)}`) : `  ${stripControls(reason)}`),
      );
    if (flags.json) printJson(outcome, 2);
    process.exitCode = EXIT_CODES[outcome.status];
  } catch (error) {
    if (!(error instanceof Cancelled)) throw error;
    process.exitCode = signalExitCode(signal);
  }
}

export function recordCommand(): Command {
  const command = new Command('record')
    .description('turn a browser journey into a protocol journey')
    .argument('<journey>', "a journey file, or a scenario's name from the config")
    .addOption(flag('--url <url>', 'the app'))
    .addOption(flag('--output <file>', 'the TypeScript file to write'))
    .addOption(flag('--force', 'replace it even if it has been edited'))
    .addOption(flag('--visits <n>', 'visits to record (default: 8)', whole(MAX_RECORDED)))
    .addOption(
      flag('--users <n>', 'browsers at a time (default: 8 to record, 10 to verify)', whole(MAX_RECORDED)),
    )
    .addOption(flag('--json', 'print the result as JSON, and nothing else on stdout'))
    .addHelpText(
      'after',
      '\nExamples:\n  busload record survey.ts --url http://localhost:3000 --output survey.ddp.ts --verify\n  busload record survey.ts --url http://localhost:3000 --check survey.ddp.ts',
    )
    .action(recordInTerminal);
  addGroup(command, 'Fidelity:', [
    flag('--verify', 'compare replays with browsers; an --output that exists is checked, not replaced'),
    flag('--check <file>', 'verify this recording, and write nothing'),
    flag('--verify-visits <n>', 'visits on each side (default: 20)', whole(MAX_VERIFIED)),
    repeatable('--probe <name=spec>', 'a server whose CPU to compare, such as app=port:3000'),
  ]);
  addGroup(command, 'As for run:', [
    ...runFlagsNamed(SHARED),
    flag(
      '--think-scale <x>',
      'multiply every think time; the file keeps the true ones',
      number(() => true, 'a number of 0 or more'),
    ),
  ]);
  return addSuiteFlags(command);
}
