// What must hold after any fault.
import { readdirSync, readFileSync, readlinkSync, realpathSync } from 'node:fs';
import { expect, vi } from 'vitest';
import type { Status, Summary } from '../../runner/core/summary.ts';
import type { Ended, Project } from './cli.ts';

/** `null` is a run that was killed. */
const EXIT_CODES: Record<Status, (number | null)[]> = {
  passed: [0],
  failed: [1],
  invalid: [3],
  interrupted: [129, 130, 143, null],
};

function orEmpty(read: () => string): string {
  try {
    return read();
  } catch {
    return '';
  }
}

/** The processes that work in the project's folder, or have its temporary folder in their arguments or environment. */
export function processesOf(folder: Project): { pid: number; command: string }[] {
  if (process.platform !== 'linux') return [];
  const home = realpathSync(folder.folder);
  return readdirSync('/proc')
    .filter(Number)
    .flatMap((pid) => {
      const read = (file: string) => orEmpty(() => readFileSync(`/proc/${pid}/${file}`, 'utf8'));
      const command = read('cmdline').replaceAll('\0', ' ');
      const isOurs =
        orEmpty(() => readlinkSync(`/proc/${pid}/cwd`)) === home ||
        (command + read('environ')).includes(folder.temp);
      return isOurs ? [{ pid: Number(pid), command }] : [];
    });
}

/** No process is left, and so no port that one listened on; and no temporary file. */
export async function expectNothingLeft(folder: Project): Promise<void> {
  const left = () => [
    ...processesOf(folder).map(({ pid, command }) => `${pid} ${command.slice(0, 120)}`),
    ...readdirSync(folder.temp),
  ];
  await vi.waitFor(() => expect(left()).toEqual([]), { timeout: 30_000, interval: 100 });
}

export function expectCountsToAddUp({ visits, scenarios, errors }: Summary): void {
  const parts = Object.values(scenarios).map((scenario) => scenario.visits);
  for (const { started, passed, failed, abandoned, interrupted } of [visits, ...parts]) {
    expect(Math.min(passed, failed, abandoned, interrupted)).toBeGreaterThanOrEqual(0);
    expect(passed + failed + abandoned + interrupted).toBe(started);
  }
  for (const key of ['started', 'passed', 'failed', 'abandoned', 'interrupted', 'dropped'] as const)
    expect(parts.reduce((sum, part) => sum + part[key], 0)).toBe(visits[key]);
  // Errors that came after their visit's end are listed too.
  expect(errors.reduce((sum, { count }) => sum + count, 0)).toBeGreaterThanOrEqual(visits.failed);
}

/** Checks a run in the project's folder `out`, and gives its summary. One that was killed has it from `busload report`. */
export async function aftermath(
  folder: Project,
  { code, output, out }: Pick<Ended, 'code' | 'output'> & { out: string },
): Promise<Summary> {
  await expectNothingLeft(folder);
  const hasResults = folder.has(`${out}/summary.json`) && folder.has(`${out}/report.html`);
  expect(hasResults || code === null, `no results; exit code ${code}:\n${output}`).toBe(true);
  const written = hasResults ? folder.summary(out) : undefined;

  const rebuilt = await folder.cli('report', out, '--json');
  expect(rebuilt.code, rebuilt.output).toBe(0);
  const summary: Summary = JSON.parse(rebuilt.stdout);
  if (written) expect(summary).toEqual(written);
  expect(folder.read(`${out}/report.html`)).toMatch(/<\/html>\s*$/);

  expect(EXIT_CODES[summary.status], output).toContain(code);
  expect(summary.reasons.length > 0).toBe(summary.status !== 'passed');
  expectCountsToAddUp(summary);
  return summary;
}
