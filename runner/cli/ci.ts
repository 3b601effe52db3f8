// What a CI system is told, besides the exit code.
import { randomUUID } from 'node:crypto';
import { appendFileSync } from 'node:fs';
import { messageOf } from '../core/errors.ts';
import { remarksOf, type CommandOutcome } from '../outputs/outcome.ts';
import { stripControls } from '../outputs/text.ts';
import { renderMarkdown } from '../outputs/markdown.ts';
import { writeOutput } from '../storage/output.ts';

export const EXIT_CODES = { passed: 0, failed: 1, invalid: 3, interrupted: 130 };

/** GitHub shows no more annotations of one kind for a step. */
const MAX_ANNOTATIONS = 10;

const UNFINISHED: CommandOutcome = {
  status: 'invalid',
  reasons: ['busload ended without a verdict; its log says why.'],
  runs: [],
};

async function writeJunit(path: string, outcome: CommandOutcome): Promise<void> {
  const { renderJunit } = await import('../outputs/junit.ts');
  await writeOutput(path, [renderJunit(outcome)], '--junit');
}

function annotations({ status, reasons, comparison }: CommandOutcome): string[] {
  const each = (kind: string, messages: string[]): string[] =>
    messages
      .slice(0, MAX_ANNOTATIONS)
      .map(
        (message) => `::${kind} title=busload ${status}::${stripControls(message).replaceAll('%', '%25')}`,
      );
  return [...each('error', reasons), ...each('warning', comparison ? remarksOf(comparison) : [])];
}

/** Call this before anything is printed or run, and the function that it returns with the outcome. */
export async function prepareCi(
  junit: string | undefined,
): Promise<(outcome: CommandOutcome) => Promise<void>> {
  // A path that cannot be written is found before the load, and an earlier run's file cannot stand for this one.
  if (junit !== undefined) await writeJunit(junit, UNFINISHED);
  const { GITHUB_ACTIONS, GITHUB_STEP_SUMMARY } = process.env;
  // GitHub reads commands from the log, which shows text from the app.
  const token = GITHUB_ACTIONS === 'true' ? randomUUID() : undefined;
  if (token) console.log(`::stop-commands::${token}`);
  return async (outcome) => {
    if (token) console.log([`::${token}::`, ...annotations(outcome)].join('\n'));
    if (junit !== undefined) await writeJunit(junit, outcome);
    if (!GITHUB_STEP_SUMMARY) return;
    try {
      appendFileSync(GITHUB_STEP_SUMMARY, `\n${renderMarkdown(outcome)}`);
    } catch (error) {
      console.error(`The job's summary was not written: ${stripControls(messageOf(error))}`);
    }
  };
}
