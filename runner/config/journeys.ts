// What the settings say about the journey files, and what loading those files adds to the settings.
import { statSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import { UsageError } from '../core/errors.ts';
import { siteOf } from '../core/hosts.ts';
import type { FoundJourney, SuiteOptions } from '../core/suite.ts';
import { parsePause } from '../schedule/pause.ts';
import type { Settings } from './settings.ts';

/** All that it takes to load the journey files. */
export type JourneySettings = Pick<
  Settings,
  | 'entries'
  | 'use'
  | 'grep'
  | 'grepInvert'
  | 'project'
  | 'playwrightConfig'
  | 'thinkBetween'
  | 'timeouts'
  | 'url'
  | 'against'
  | 'hosts'
  | 'suiteURLs'
>;

/** What a worker found when it loaded the journey files. */
export interface Inspection {
  /** For each entry, its journeys or tests. */
  found: FoundJourney[][];
  /** The project's files that they import. */
  files: string[];
  warnings: string[];
}

export function suiteOptions({
  grep,
  grepInvert,
  project,
  playwrightConfig,
  thinkBetween,
  timeouts,
}: JourneySettings): SuiteOptions {
  return {
    grep,
    grepInvert,
    project,
    givenTimeouts: { wait: timeouts?.wait !== undefined, visit: timeouts?.visit !== undefined },
    playwrightConfig: playwrightConfig && resolve(playwrightConfig),
    thinkBetween: thinkBetween === undefined ? undefined : parsePause(thinkBetween, 'thinkBetween'),
  };
}

export function checkFiles({ entries, use: common }: Pick<Settings, 'entries' | 'use'>): void {
  if (entries.length === 0)
    throw new UsageError(
      'no journey to run',
      'name one: busload run survey.ts; or list them under "scenarios" in the config',
    );
  for (const { journey, use: own } of entries) {
    const use = { ...common, ...own };
    const shown = relative(process.cwd(), journey) || '.';
    if (statSync(journey, { throwIfNoEntry: false })?.isDirectory())
      throw new UsageError(`${shown} is a folder`, `name the files in it, such as ${shown}/*.spec.ts`);
    if (/\.\w+(:\d+)+$/.test(journey))
      throw new UsageError(`${shown}: a test cannot be chosen by its line`, 'name the file, and give --grep');
    for (const [what, path] of [
      ['journey', journey],
      ['storageState', use.storageState],
    ] as const) {
      if (typeof path !== 'string' || statSync(path, { throwIfNoEntry: false })?.isFile()) continue;
      throw new UsageError(
        `there is no ${what} file ${relative(process.cwd(), path) || path}`,
        "a config's paths are relative to the config file",
      );
    }
  }
}

/** The origins that a suite is written for, and that the run is not aimed at. `hosts.own` lets one be reached again. */
export function replacedOrigins(
  baseURLs: string[],
  { url, against, hosts }: Pick<Settings, 'url' | 'against' | 'hosts'>,
): string[] {
  if (url === undefined) return [];
  const old = typeof against === 'object' ? against.url : against;
  const sites = [url, old].flatMap((one) => (one && URL.parse(one)) || []).map(siteOf);
  const own = (hosts?.own ?? []).map((host) => host.toLowerCase());
  const others = baseURLs
    .flatMap((one) => URL.parse(one) ?? [])
    .filter(
      (one) => /^https?:$/.test(one.protocol) && !sites.includes(siteOf(one)) && !own.includes(one.hostname),
    );
  return [...new Set(others.map(({ origin }) => origin))];
}

/** Gives each entry its journeys or tests, and drops the entries that have none. */
export function withInspection(settings: Settings, inspection: Inspection): Settings {
  const found = inspection.found.map((tests) => tests.filter(({ name }) => name === (settings.test ?? name)));
  if (found.every(({ length }) => length === 0))
    throw new UsageError(
      'no test is left to run',
      'check --grep and --grep-invert, and whether the tests are skipped',
    );
  const urls = [...new Set(found.flat().flatMap(({ baseURL }) => baseURL ?? []))];
  if (settings.url === undefined && urls.length > 1)
    throw new UsageError(
      `the tests have ${urls.length} different baseURLs, and a run has one app`,
      'give --url, or choose tests with --grep',
    );
  const journeys = settings.entries.map(({ journey }) => journey);
  return {
    ...settings,
    warnings: [...new Set([...(settings.warnings ?? []), ...inspection.warnings])],
    ship: [...journeys, ...inspection.files, ...(settings.ship ?? [])],
    url: settings.url ?? urls[0],
    suiteURLs: urls,
    entries: settings.entries
      .map((entry, index) => ({ ...entry, found: found[index] }))
      .filter((entry) => entry.found?.length),
  };
}
