import { Command } from 'commander';
import { compare } from '../analysis/comparison/compare.ts';
import { resolveRules } from '../config/compare.ts';
import { readSettings, type Flags } from '../config/flags.ts';
import * as busload from '../index.ts';
import { comparisonLines } from '../outputs/comparison.ts';
import { outcomeOfRuns, type CommandOutcome } from '../outputs/outcome.ts';
import { painter, stripControls } from '../outputs/text.ts';
import { readPairs, readSides, runsIn } from '../storage/comparison.ts';
import { EXIT_CODES, prepareCi } from './ci.ts';
import { addGroup, compareFlags, flag } from './flags.ts';
import { printJson } from './terminal/stdio.ts';

const COLOURS = { passed: 'green', failed: 'red', invalid: 'yellow', interrupted: 'yellow' } as const;

/** Prints the comparison, if there is one, and the verdict. */
export function printOutcome(
  { status, reasons, comparison }: CommandOutcome,
  asJson: boolean,
  suffix = '',
): void {
  const stream = asJson ? process.stderr : process.stdout;
  const paint = painter(stream);
  const lines = [
    ...(comparison ? [...comparisonLines(comparison, paint), ''] : []),
    ...reasons.map((reason) => `${paint('red', '✗')} ${stripControls(reason)}`),
    paint('bold', paint(COLOURS[status], status.toUpperCase())),
  ];
  stream.write(`${lines.join('\n')}${suffix}\n`);
}

async function compareSides(first: string, second: string | undefined, flags: Flags): Promise<void> {
  const settings = await readSettings([], flags, busload);
  // The config's JUnit file belongs to `run`, whose verdict this must not replace.
  const reportToCi = await prepareCi(flags.junit);
  const rules = resolveRules(settings.compare);
  const sides = second === undefined ? await readPairs(runsIn(first)) : await readSides(first, second);
  const outcome = outcomeOfRuns([], compare(sides, rules));
  printOutcome(outcome, flags.json ?? false);
  if (flags.json) printJson(outcome.comparison, 2);
  await reportToCi(outcome);
  process.exitCode = EXIT_CODES[outcome.status];
}

export function compareCommand(): Command {
  const command = new Command('compare')
    .description('say whether a candidate is slower or costlier than a baseline')
    .argument('<baseline>', 'a run, a folder of runs or a baseline file; alone, runs made with --against')
    .argument('[candidate]', 'the same, for the build under test')
    .addOption(
      flag('--config <file>', 'the config whose "compare" sets the rules (default: busload.config.ts)'),
    )
    .addOption(flag('--junit <file>', 'write the verdict as JUnit XML'))
    .addOption(flag('--json', 'print the comparison as JSON, and nothing else on stdout'))
    .addHelpText(
      'after',
      "\nExample:\n  busload compare baseline.json runs/new --tolerance 'step{name:open}=20%'",
    )
    .action(compareSides);
  addGroup(command, 'Rules:', compareFlags());
  return command;
}
