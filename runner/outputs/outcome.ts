import type { Comparison } from '../core/comparison.ts';
import type { Status, Summary } from '../core/summary.ts';

/** What a command has to tell CI: of one run, of several, or of a comparison alone. */
export interface CommandOutcome {
  status: Status;
  reasons: string[];
  runs: Summary[];
  comparison?: Comparison;
}

const PRECEDENCE: Status[] = ['interrupted', 'invalid', 'failed'];

export function outcomeOfRun(summary: Summary): CommandOutcome {
  const { status, reasons, comparison } = summary;
  return { status, reasons, runs: [summary], ...(comparison && { comparison }) };
}

/** The comparison is of all the runs together. */
export function outcomeOfRuns(runs: Summary[], comparison: Comparison | undefined): CommandOutcome {
  const statuses = [...runs.map(({ status }) => status), comparison?.status];
  return {
    status: PRECEDENCE.find((status) => statuses.includes(status)) ?? 'passed',
    reasons: [
      ...runs.flatMap(({ reasons }, index) => reasons.map((reason) => `Run ${index + 1}: ${reason}`)),
      ...(comparison && comparison.status !== 'passed' ? comparison.reasons : []),
    ],
    runs,
    ...(comparison && { comparison }),
  };
}

/** What a comparison has to say besides the reasons of a status. */
export function remarksOf({ notes, reasons, status }: Comparison): string[] {
  return [...notes, ...(status === 'passed' ? reasons : [])];
}
