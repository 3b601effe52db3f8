// A job is what the coordinator is given to run. config/ resolves settings to one.
import type { AuditSpec } from './audit.ts';
import type { Rules } from './comparison.ts';
import type { Plan } from './plan.ts';
import type { RunEvent } from './events.ts';

export interface Rows {
  row(index: number): Record<string, string>;
  /** Absent if the table has every row. One of several machines has only its share. */
  has?(index: number): boolean;
}

export interface ShellCommand {
  command: string;
  cwd: string;
}

export interface ServerSpec extends ShellCommand {
  env: Record<string, string>;
  timeoutMs: number;
  reuse: boolean;
}

/** One visit of an earlier run, or a whole group by seat, to make in place of the plan's first. */
export interface Replay {
  visits: { id: number; user: number; row: Record<string, string> }[];
  groupId?: number;
}

export interface BrokerSpec {
  /** It may hold a password or a token. */
  url: string;
  credsFile?: string;
  caFile?: string;
  certFile?: string;
  keyFile?: string;
  allowOpen?: boolean;
}

export interface ClusterSpec {
  broker: BrokerSpec;
  machines: number;
  waitMs: number;
  /** Weights by label, such as `region=eu`. Empty when the load is cut by capacity alone. */
  split: Record<string, number>;
  /** Absolute paths of what the machines need: the journeys, their imports, and what the user adds. */
  files: string[];
  /** The variables that the set-up of a Playwright config has set. */
  env: Record<string, string>;
}

/** All that a run needs: its plan, and what cannot be stored or sent with the plan. */
export interface Job {
  plan: Plan;
  tables: Rows[];
  secrets: string[];
  warnings: string[];
  server: ServerSpec | undefined;
  /** The pid of the config's `server`, if that was started once for several runs. */
  serverPid: number | undefined;
  browser: string | undefined;
  out: string | undefined;
  replay: Replay | undefined;
  cluster: ClusterSpec | undefined;
  /** Whether the user gave the number of workers. */
  choseWorkers: boolean;
  /** Compares the run with its baseline, once the load's end is in the log. Its events count in the verdict. */
  compare?: (folder: string) => Promise<RunEvent[]>;
  /** With --max-duration: the rules by which the builds are compared while the load goes on. */
  sequentialRules?: Rules;
  audit: AuditSpec | undefined;
  /** By the index of its disruption in the plan. A command may hold a secret, so the plan has none. */
  commands: (ShellCommand | undefined)[];
  setup: ((run: { url: string }) => unknown) | undefined;
  /** Runs the teardown of a Playwright config, and resolves to what went wrong. */
  tearDownSuite: (() => Promise<string | undefined>) | undefined;
  teardown: ((run: { url: string; shared: unknown }) => unknown) | undefined;
}
