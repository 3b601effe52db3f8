// The config file's public types. Their comments show in users' editors, and make docs/reference/config.md.
import type { AuditKeys } from '../core/audit.ts';
import type { BrowserContextOptions } from 'playwright';
import type { Duration } from '../core/duration.ts';
import type { PauseSpec } from '../schedule/pause.ts';
import type { AllowConfig } from './allow.ts';
import type { CompareConfig } from './compare.ts';
import type { ThresholdTest } from './thresholds.ts';
import type { BrokerConfig } from './cluster.ts';
import type { SocketRule } from '../core/plan.ts';
import type { Cell } from '../core/study.ts';

/** How to read a table whose layout cannot be guessed. */
interface TableOptions {
  /** Relative to the config file. */
  file: string;
  /** One character, or `tab`, `comma`, `semicolon`, `pipe` or `space`; `none` for a single column. By default it is found. */
  delimiter?: string;
  /** The line that names the columns, from 1. */
  headerLine?: number;
}

export interface DataConfig extends TableOptions {
  /** `unique` (the default): the next row for each visit. `user`: a row for each user. Or `cycle`, or `random`. */
  mode?: 'unique' | 'user' | 'cycle' | 'random';
}

export interface ArrivalsConfig extends TableOptions {
  /** The column of start times, if it is not found by its name. */
  column?: string;
  /** Whether 01/02/2026 has the day or the month first. */
  dateOrder?: 'dmy' | 'mdy';
}

/** One of `users`, `stepping`, `rate`, `burst`, `arrivals` and `stages` gives the shape. */
export interface LoadConfig {
  /** Keep this many users busy. */
  users?: number;
  /** Start with `start` users, add `add` every `every` up to `max`, `hold`, then take `remove` away every `every`. */
  stepping?: { start: number; add: number; every: Duration; max: number; hold: Duration; remove?: number };
  /** Arrivals that do not wait for the app, such as `'30/m'`. */
  rate?: string;
  /** This many people in a Turk-style rush, within `duration` (5m). */
  burst?: number;
  /** Replay the start times in a file. */
  arrivals?: string | ArrivalsConfig;
  /** Each stage moves in a straight line from the level before it (at first 0) to its own. */
  stages?: { duration: Duration; users: number }[] | { duration: Duration; rate: string | 0 }[];
  /** With `users` or `rate`: ease them in over this long. */
  ramp?: Duration;
  /** Start no visit after this long, the ramp included. */
  duration?: Duration;
  /** Start no more visits than this. */
  visits?: number;
  /** When this load begins, from the start of the run. */
  start?: Duration;
  /** Closed loads: at most one visit per user in this time. */
  pace?: Duration;
  /** Rates: evenly spaced (the default) or at random. */
  spacing?: 'even' | 'poisson';
  /** Open loads: an arrival that finds this many in progress is dropped. */
  maxUsers?: number;
  /** Bursts: the time in which the first half come. */
  front?: Duration;
  /** Bursts: the time that the last tenth take. */
  tail?: Duration;
  /** Replays: run the clock this many times faster. */
  speed?: number;
  /** Replays: multiply the crowd. Each copy comes within a second of its original. */
  scale?: number;
}

export interface PeopleConfig {
  /** Each visit draws a speed for all its pauses: `true` as real crowds vary, or the σ of a lognormal in place of their 0.6. */
  speeds?: boolean | number;
  /** A visit gives up, and fails, when a step takes longer than this. */
  patience?: PauseSpec;
  /** The share of users, from 0 to 1, who come back with their cache and storage. */
  returning?: number;
}

/** These can stand at the top, for all scenarios, or in one. */
export interface CrowdConfig {
  /** A file with a row for each visit. */
  data?: string | DataConfig;
  /** What runs a journey's page: a browser (the default), or a light user, with no layout or paint. */
  engine?: 'browser' | 'light';
  /** Playwright's context options, such as `storageState` or `httpCredentials`. */
  use?: Omit<BrowserContextOptions, 'baseURL'>;
  /** The name of one of Playwright's devices, such as `'Pixel 7'`. */
  device?: string;
  /** A slow network: `'slow-3g'`, `'3g'`, `'4g'` or `{ latency, downloadKbps, uploadKbps }`. */
  network?: 'slow-3g' | '3g' | '4g' | { latency: Duration; downloadKbps: number; uploadKbps: number };
  /** How people differ. */
  people?: PeopleConfig;
}

export interface ScenarioConfig extends CrowdConfig {
  /** The journey's file, relative to the config file. */
  journey: string;
  /** Its share of the top-level load. */
  weight?: number;
  /** A load of its own. */
  load?: LoadConfig;
  /** The scenario only adds load: its steps stay out of the pooled ones, and of thresholds that name no scenario. */
  background?: boolean;
}

export interface ServerConfig {
  /** A shell command that stays in the foreground. It is stopped with all that it started. */
  command: string;
  /** Variables to add to its environment. */
  env?: Record<string, string>;
  /** Its working folder. */
  cwd?: string;
  /** How long it may take to answer at `url` with a status below 502; 2m by default. */
  timeout?: Duration;
  /** If the app is already running, use it. By default that is an error. */
  reuseExistingServer?: boolean;
}

/** Where a cell's app is, if that differs from cell to cell. */
export interface Deployment {
  url?: string;
  probes?: Record<string, string>;
}

export interface SweepConfig {
  /** Each combination is a cell. `users`, `rate` or `burst` sets the load; other keys are for `server` and the hooks. */
  matrix: Record<string, Cell[string][]>;
  /** Search each cell's capacity, instead of sending a fixed load. */
  capacity?: boolean;
  /** For an app that `server` does not start: deploys a cell's settings, and may return its `{ url, probes }`. */
  beforeCell?(cell: Cell): Deployment | void | Promise<Deployment | void>;
  /** Runs after each cell, whatever happened. */
  afterCell?(cell: Cell): unknown;
}

/** `at` is from the start of the run. A number is the share of the users, above 0 and up to 1. */
export type DisruptionConfig = { at: Duration } & (
  { disconnect: number } | { offline: number; for: Duration } | { reload: number } | { command: string }
);

export interface TimeoutsConfig {
  /** The longest action, `expect` or call; 30s by default. */
  wait?: Duration;
  /** The longest visit; 10m by default. */
  visit?: Duration;
  /** For other machines to be ready; 2m by default. */
  machines?: Duration;
  /** The longest reading of an audit; 30s by default. */
  audit?: Duration;
  /** How late the app may store an answer; 10s by default. */
  settle?: Duration;
}

export interface Config<Shared = unknown> extends CrowdConfig {
  /** The app, and the base of relative URLs in journeys. */
  url?: string;
  /** Starts the app before the run, and stops it afterwards. A function is given each cell of a sweep, and otherwise the first. */
  server?: ServerConfig | ((cell: Cell) => ServerConfig);
  /** The settings that `busload sweep` tries. */
  sweep?: SweepConfig;
  /** Who comes when. By default one visit of each scenario. */
  load?: LoadConfig;
  /** The journeys, by name. */
  scenarios?: Record<string, ScenarioConfig>;
  /** Visits that begin in this first stretch are left out of the summary and the thresholds. */
  warmup?: Duration;
  /** Cut off visits that still run this long after the load's end. By default they finish. */
  grace?: Duration;
  /** What `think()` does without arguments. By default its median is 3s, and its p95 10s. */
  think?: PauseSpec;
  /** Multiplies every think time. */
  thinkScale?: number;
  /** How long busload waits. */
  timeouts?: TimeoutsConfig;
  /** The same seed gives the same crowd. By default it is random. */
  seed?: string | number;
  /**
   * Hosts that no user must reach: those under `block`, or all but the app's and those under `allow`. Those under `own`
   * are the app's although they are in another domain, so their failures fail the run.
   */
  hosts?: { block?: string[]; allow?: string[]; own?: string[] };
  /** The failures of calls that are expected, by name: `{ login: [403], 'GET /ads/*': ['*'] }`. */
  allow?: AllowConfig;
  /** How a WebSocket's messages pair, by its path, where busload cannot tell: `{ '/rpc': { name: 'action', id: 'ref' } }`. */
  websocket?: Record<string, SocketRule>;
  /** What is kept of single visits. By default no `values`, and `screenshots` only outside CI. */
  evidence?: { values?: boolean; screenshots?: boolean };
  /** Servers to sample, by name: `'port:3000'` or `'pid:123'`. */
  probes?: Record<string, string>;
  /** Limits, by metric: `{ 'step{name:open}': 'p(95)<1s' }`. A test may also be a list, or an object. */
  thresholds?: Record<string, ThresholdTest | ThresholdTest[]>;
  /** A run, a folder of runs or a baseline file to compare this run with. */
  baseline?: string;
  /** Another build of the app, which gets half of the load and is compared with it. */
  against?: string | { url: string; probes?: Record<string, string> };
  /** With `against`: go on past the load's duration, up to this long, until the comparison is decided. */
  maxDuration?: Duration;
  /** The rules of a comparison. */
  compare?: CompareConfig;
  /** On the command line: make this many runs, in a sweep of each cell. */
  repeat?: number;
  /** On the command line: write JUnit XML to this file. */
  junit?: string;
  /** Serve the run's metrics to Prometheus: a port or `'HOST:PORT'`. */
  prometheus?: number | string;
  /** Keep Playwright traces of failed visits, for a sample of the users. */
  trace?: boolean;
  /** Playwright tests: only those whose title or tags match this regular expression. */
  grep?: string;
  /** Playwright tests: only those that do not match. */
  grepInvert?: string;
  /** Playwright tests: the project to take options from. By default the first that holds the file and uses Chromium. */
  project?: string;
  /** Playwright tests: their config. By default the nearest above the spec. */
  playwrightConfig?: string;
  /** Playwright tests: a pause before each action. */
  thinkBetween?: PauseSpec;
  /** Send only this many users as browsers, and the rest as replays of a recording or as light users. */
  browsers?: number;
  /** Protocol users connect from these addresses of this machine, in turn. */
  localAddresses?: string[];
  /** The NATS server at which other machines wait, with `busload worker`. */
  broker?: string | BrokerConfig;
  /** How many of them send the load. */
  machines?: number;
  /** Divides the load by label instead of by capacity: `{ 'region=eu': 70, 'region=us': 30 }`. */
  split?: Record<string, number>;
  /** Files and folders that the machines need, beside the journeys and their imports. */
  ship?: string[];
  /** Accept a run in which the generator was saturated. */
  allowSaturation?: boolean;
  /** `false` leaves every action and wait to Playwright. */
  fastPath?: boolean;
  /** Worker processes. By default as the cores and the load need. */
  workers?: number;
  /** The path of the browser to use, as `BUSLOAD_BROWSER` gives it too. By default Playwright's own, or else the system's. */
  browser?: string;
  /** The run's folder. By default a new one under `busload-runs/`. */
  out?: string;
  /** `true`, `false`, a port or `'HOST:PORT'`. By default it is on at a terminal, and off in CI. */
  dashboard?: boolean | number | string;
  /** On the command line: print the summary as JSON, and nothing else on stdout. */
  json?: boolean;
  /** By name: gives the keys that the app holds, repeats included, to check the journeys' `audit.saved` against. */
  audit?: Record<string, (run: { url: string; shared: Shared }) => AuditKeys | Promise<AuditKeys>>;
  /** A shell command that prints how many finished participants the app holds. */
  stored?: string;
  /** Each is `{ at, disconnect }`, `{ at, offline, for }`, `{ at, reload }` or `{ at, command }`, with a share of the users up to 1. */
  disruptions?: DisruptionConfig[];
  /** Runs before any load, once for each build. What it returns goes to every visit as `shared`, through JSON. */
  setup?(run: { url: string }): Shared | Promise<Shared>;
  /** Runs after the load, once for each build, also when the run failed or was interrupted. If it throws, the run fails. */
  teardown?(run: { url: string; shared: Shared | undefined }): unknown;
}

/** Gives a config its types. */
export function defineConfig<Shared = unknown>(config: Config<Shared>): Config<Shared> {
  return config;
}
