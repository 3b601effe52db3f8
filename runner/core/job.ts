import type { Plan } from './plan.ts';
import type { RunEvent } from './events.ts';

export interface Rows {
  row(index: number): Record<string, string>;
  /** Absent if it has them all. A machine has only its share. */
  has?(index: number): boolean;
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
}

/** All that a run needs: its plan, and what is not data. */
export interface Job {
  plan: Plan;
  tables: Rows[];
  secrets: string[];
  warnings: string[];
  server: ServerSpec | undefined;
  /** The config's `server`, if it was started for a series of runs. */
  serverPid: number | undefined;
  browser: string | undefined;
  out: string | undefined;
  replay: Replay | undefined;
  cluster: ClusterSpec | undefined;
  /** Whether the user gave the number of workers. */
  choseWorkers: boolean;
  /** Has the last word, once the load's end is in the folder's log. */
  compare?: (folder: string) => Promise<RunEvent[]>;
  setup: ((run: { url: string }) => unknown) | undefined;
  teardown: ((run: { url: string; shared: unknown }) => unknown) | undefined;
}
