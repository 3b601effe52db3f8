// What passes between the coordinator and the process in which Playwright's own runner sets a project up.
import type { ProjectSetUp } from '../../core/suite.ts';

/** Holds the `SetUpOrder` as JSON, so that Playwright's workers get it too. */
export const ORDER_VARIABLE = 'BUSLOAD_SET_UP';
/** The project that busload adds to the config. Its one test lasts as long as the load. */
export const LOAD_PROJECT = 'busload:load';
/** That test ends when this file appears in the order's folder. */
export const RELEASE_FILE = 'release';

export interface SetUpOrder extends ProjectSetUp {
  /** A temporary folder. */
  folder: string;
  /** The run's URL, if it names one. */
  url: string | undefined;
  /** The suite's own origins, which nothing may reach. */
  replaced: string[];
  /** The origins of the `webServer` entries that are not to be started. */
  skippedServers: string[];
  browserPath: string;
}

export type FromSetUp =
  /** `env` is the environment that the tests would have had, and `produced` names what the set-up wrote to it. */
  | { type: 'ready'; env: Record<string, string>; produced: string[] }
  /** A server or a worker of Playwright's. A server has a process group of its own, and so outlives a kill. */
  | { type: 'child'; pid: number; isRunning: boolean }
  | { type: 'output'; text: string }
  | { type: 'error'; message: string };

/** `stop` has the teardown run. `exit` ends the process at once, with the servers that it started. */
export type ToSetUp = 'stop' | 'exit';

export function readOrder(): SetUpOrder {
  return JSON.parse(process.env[ORDER_VARIABLE] as string) as SetUpOrder;
}
