// The entry of `busload/playwright`, which declares journeys as Playwright tests. It runs under `playwright test`,
// with whichever version the project has.
import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { runInThisContext } from 'node:vm';
import type { TestInfo } from '@playwright/test';
import type { BrowserContext, Page } from 'playwright';
import { readData } from './config/files/data.ts';
import { createPerson, type PersonHost } from './survey/person.ts';
import * as busload from './index.ts';
import {
  DEFINITION,
  type Journey,
  type JourneyDefinition,
  type JourneyTools,
  type Step,
} from './api/journey.ts';
import type { Definition } from './api/definition.ts';
import { delivery, NO_GROUP, type Group } from './api/multiplayer.ts';
import { locationOf } from './core/failure.ts';
import { playwrightTest } from './playwright-internals/test-runner.ts';
import { defaultOf, HAS_DEFAULT, ModuleGraph, SourceCache } from './loader/module-graph.ts';
import { createRandom } from './api/random.ts';
import { seededStream } from './schedule/seeds.ts';
import { StandIns } from './survey/stand-in.ts';

export interface TestJourneysOptions {
  /** The visit's row, or a data file whose first row it is. */
  data?: string | Record<string, string>;
  /** Stands for what the config's `setup` returns. */
  shared?: unknown;
  /** Decides the journey's choices, which are those of visit 1 in a run with this seed. */
  seed?: string;
}

interface Fixtures {
  page: Page;
  context: BrowserContext;
  baseURL: string | undefined;
}

const OPTIONS = ['data', 'shared', 'seed'];
const WAIT_MS = 30_000;
const JOURNEY_FILE = /(?<!\.(spec|test|config|d))\.[cm]?[jt]s$/;

const GROUP_OF_ONE: Group = {
  id: 1,
  seat: 1,
  size: 1,
  meet: <Value>(_name: string, value?: Value) => Promise.resolve([value as Value]),
};

/** Ends a journey whose person has left. */
class PersonLeft extends Error {}

function definitionOf(value: unknown): Definition | undefined {
  return (value as { [DEFINITION]?: Definition } | undefined)?.[DEFINITION];
}

function filesAt(path: string): string[] {
  if (!statSync(path).isDirectory()) return [path];
  return readdirSync(path, { withFileTypes: true })
    .filter(({ name }) => name !== 'node_modules' && !name.startsWith('.'))
    .filter((entry) => entry.isDirectory() || JOURNEY_FILE.test(entry.name))
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .flatMap(({ name }) => filesAt(join(path, name)));
}

/** Playwright collects tests without waiting, so the files are loaded at once, by busload's own means. */
function load(path: string): { file: string; definition: Definition | undefined }[] {
  if (!existsSync(path)) throw new Error(`testJourneys(): ${path} does not exist`);
  const sources = new SourceCache();
  const library = (): object =>
    Object.assign(Object.create(playwrightTest()) as object, {
      __esModule: true,
      default: playwrightTest().test,
    });
  const modules = new ModuleGraph(sources, {
    busload: () => ({ ...busload, __esModule: true }),
    '@playwright/test': library,
    'playwright/test': library,
    playwright: library,
  });
  return filesAt(realpathSync(path))
    .filter((file) => HAS_DEFAULT.test(sources.compiler.text(file)))
    .map((file) => ({ file, definition: definitionOf(defaultOf(modules.require(file))) }));
}

async function visit(
  { login, body, group }: JourneyDefinition,
  { page, context, baseURL }: Fixtures,
  info: TestInfo,
  { data = {}, shared, seed = '1' }: TestJourneysOptions,
): Promise<void> {
  info.skip((group ?? 1) > 1, 'It is made by a group, and a test has one page; "busload try" runs it');
  const row = typeof data === 'string' ? (await readData(data)).row(0) : { ...data };
  const step: Step = async (name, run) => await playwrightTest().test.step(name, async () => await run());
  const ignore = (): void => undefined;
  const standIns = new StandIns();
  const host: PersonHost = {
    url: baseURL ?? '',
    meter: { time: ignore },
    standIns,
    stream: (purpose) => seededStream(seed, 1, purpose),
    scaled: () => 0,
    pause: () => Promise.resolve(),
    beginPause: () => ignore,
    waitForOthers: (wait) => wait(),
    abandon: () => Promise.reject(new PersonLeft('The person left')),
  };
  const toolsFor = (part: string): JourneyTools => ({
    page,
    context,
    step,
    shared,
    data: row,
    think: () => Promise.resolve(),
    random: createRandom(host.stream(part)),
    visit: { id: 1, user: 1 },
    metrics: { count: ignore, time: ignore },
    audit: { saved: ignore },
    group: group === 1 ? GROUP_OF_ONE : NO_GROUP,
    delivery,
    person: createPerson(host, part, WAIT_MS, { page, step }),
  });
  try {
    await login?.(toolsFor('login'));
    await body(toolsFor('journey'));
  } catch (error) {
    if (!(error instanceof PersonLeft)) throw error;
    // The rest of the journey was not tried, so it has not passed.
    info.skip(true, 'The person left before the end; another seed may stay');
  } finally {
    await standIns.close();
  }
}

/** Playwright takes a test's place from its caller. This caller seems to stand in the journey's file. */
function callerIn(file: string): (call: (...args: never[]) => void, ...args: unknown[]) => void {
  return runInThisContext('(call, ...args) => { call(...args); }', { filename: file }) as never;
}

/**
 * Declares a Playwright test for each browser journey: one visit, without think time. Give it a folder or a file,
 * relative to the spec that calls it, or journeys that the spec has imported.
 */
export function testJourneys(
  journeys: string | Journey | Journey[],
  options: TestJourneysOptions = {},
): void {
  const unknown = Object.keys(options).find((key) => !OPTIONS.includes(key));
  if (unknown) throw new TypeError(`testJourneys() has no option "${unknown}"; it has ${OPTIONS.join(', ')}`);
  const spec = resolve(locationOf(new Error())?.replace(/:\d+$/, '') ?? 'spec');
  const fromSpec = (path: string): string => resolve(dirname(spec), path);
  const found =
    typeof journeys === 'string'
      ? load(fromSpec(journeys))
      : [journeys].flat().map((journey) => ({ file: spec, definition: definitionOf(journey) }));
  const resolvedOptions = {
    ...options,
    ...(typeof options.data === 'string' && { data: fromSpec(options.data) }),
  };
  const inBrowser = found.flatMap(({ file, definition }) =>
    definition?.kind === 'browser' && 'body' in definition ? { file, definition } : [],
  );
  if (inBrowser.length === 0) throw new Error('testJourneys() found no browser journey in what it was given');
  for (const { file, definition } of inBrowser) {
    const run = ({ page, context, baseURL }: Fixtures, info: TestInfo): Promise<void> =>
      visit(definition, { page, context, baseURL }, info, resolvedOptions);
    callerIn(file)(playwrightTest().test, definition.name, run);
  }
}
