import type { Plan } from './plan.ts';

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

/** All that a run needs: its plan, and what is not data. */
export interface Job {
  plan: Plan;
  tables: Rows[];
  secrets: string[];
  warnings: string[];
  server: ServerSpec | undefined;
  browser: string | undefined;
  out: string | undefined;
  setup: ((run: { url: string }) => unknown) | undefined;
  teardown: ((run: { url: string; shared: unknown }) => unknown) | undefined;
}
