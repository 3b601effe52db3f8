import type { Plan } from './plan.ts';
import type { RunEvent } from './events.ts';

export interface Rows {
  row(index: number): Record<string, string>;
}

export interface ServerSpec {
  command: string;
  cwd: string;
  env: Record<string, string>;
  timeoutMs: number;
  reuse: boolean;
}

/** One visit of an earlier run, to make in place of the plan's first. */
export interface Replay {
  id: number;
  user: number;
  row: Record<string, string>;
}

/** All that a run needs: its plan, and what is not data. */
export interface Job {
  plan: Plan;
  tables: Rows[];
  secrets: string[];
  warnings: string[];
  server: ServerSpec | undefined;
  browser: string | undefined;
  out: string | undefined;
  replay: Replay | undefined;
  /** Whether the user gave the number of workers. */
  choseWorkers: boolean;
  /** Has the last word, once the load's end is in the folder's log. */
  judge?: (folder: string) => Promise<RunEvent[]>;
  setup: ((run: { url: string }) => unknown) | undefined;
  teardown: ((run: { url: string; shared: unknown }) => unknown) | undefined;
}
