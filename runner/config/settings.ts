// Settings are a config with the flags laid over it. They flow one way: a command may derive new ones for the runs
// that it makes, and each run resolves them to a job. Nothing below single-run/ sees them, apart from this folder.
import { resolve } from 'node:path';
import type { Config, CrowdConfig, LoadConfig, ScenarioConfig, ServerConfig } from './types.ts';
import { messageOf, UsageError } from '../core/errors.ts';
import type { Replay, ShellCommand } from '../core/job.ts';
import type { Schedule } from '../core/plan.ts';
import type { Cell } from '../core/study.ts';
import type { FoundJourney } from '../core/suite.ts';

/** A scenario of the config, or a journey file named on the command line. With no name it takes its journey's. */
export interface Entry extends ScenarioConfig {
  name?: string;
  /** The journeys or tests in its file, once that has been loaded. */
  found?: FoundJourney[];
  /** What results call the file, if it is a temporary one of which the run keeps a copy. */
  keptAs?: string;
}

/** The config's `server`, started once for several runs. */
export interface RunningServer {
  /** Undefined if a server that was already running is used. */
  pid: number | undefined;
  env: ServerConfig['env'];
}

/** What no config can say: a command sets these for the runs that it makes. */
interface CommandSettings extends Pick<Schedule, 'isWindowed' | 'skip'> {
  runningServer?: RunningServer;
  /** Present once the set-up of a Playwright config has run, or was found to be empty. */
  suiteSetUp?: {
    /** The variables that it set. */
    env: Record<string, string>;
    /** Given to the one run that the set-up is for. Resolves to what went wrong, if anything. */
    tearDown?: () => Promise<string | undefined>;
  };
  /** The `baseURL` of each Playwright test that has one. */
  suiteURLs?: string[];
  headed?: boolean;
  replay?: Replay;
  /** Only the journey or test of this name runs. */
  test?: string;
  /** Found before the run, to be stored with it. */
  warnings?: string[];
  /** When the visits of a recording ended, by `performance.now()`. */
  recordedAt?: number;
}

/** Its paths are absolute, and its scenarios are in order. */
export interface Settings extends Omit<Config, 'scenarios' | 'server' | 'stored'>, CommandSettings {
  entries: Entry[];
  /** Where the config's commands run. */
  folder?: string;
  stored?: ShellCommand;
  server?: ServerConfig;
  /** The server for a cell of a sweep. */
  serverOf?: (cell: Cell) => ServerConfig;
}

/** Makes a config's paths absolute, so that they no longer depend on where it stood. */
export function settingsOf({ scenarios = {}, server, ...config }: Config, folder: string): Settings {
  const path = (given: string | undefined): string | undefined => given && resolve(folder, given);
  const file = <Table extends { file: string }>(
    given: string | Table | undefined,
  ): string | Table | undefined =>
    typeof given === 'object' ? { ...given, file: resolve(folder, given.file) } : path(given);
  const anchored = <Part extends CrowdConfig & { load?: LoadConfig }>(part: Part): Part => ({
    ...part,
    data: file(part.data),
    ...(part.load?.arrivals !== undefined && { load: { ...part.load, arrivals: file(part.load.arrivals) } }),
    ...(typeof part.use?.storageState === 'string' && {
      use: { ...part.use, storageState: path(part.use.storageState) },
    }),
  });
  const { broker } = config;
  const serverOf = (cell: Cell): ServerConfig => {
    let given: ServerConfig | undefined;
    try {
      given = typeof server === 'function' ? server(cell) : server;
    } catch (error) {
      throw new UsageError(`the config's "server" function failed: ${messageOf(error)}`);
    }
    if (typeof given?.command !== 'string')
      throw new UsageError(
        'the config\'s "server" function gave no command',
        'return { command, env }, without async',
      );
    return { ...given, cwd: resolve(folder, given.cwd ?? '.') };
  };
  const entries = Object.entries(scenarios).map(([name, scenario]): Entry => ({
    ...anchored(scenario),
    name,
    journey: resolve(folder, scenario.journey),
  }));
  return {
    ...anchored(config),
    entries,
    folder,
    stored: config.stored === undefined ? undefined : { command: config.stored, cwd: folder },
    out: path(config.out),
    browser: path(config.browser),
    baseline: path(config.baseline),
    junit: path(config.junit),
    ship: config.ship?.map((file) => resolve(folder, file)),
    broker:
      typeof broker === 'object'
        ? {
            ...broker,
            creds: path(broker.creds),
            ca: path(broker.ca),
            cert: path(broker.cert),
            key: path(broker.key),
          }
        : broker,
    playwrightConfig: path(config.playwrightConfig),
    server:
      server &&
      serverOf(
        Object.fromEntries(
          Object.entries(config.sweep?.matrix ?? {}).map(([key, [first = '']]) => [key, first]),
        ),
      ),
    serverOf: server && serverOf,
  };
}
