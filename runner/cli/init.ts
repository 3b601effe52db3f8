import { Command, Option } from 'commander';
import { credentialsIn, withoutUrlCredentials, type UrlCredentials } from '../core/url-credentials.ts';
import { findBrowser } from '../chromium/find.ts';
import { parseUrl } from '../config/url.ts';
import { stripControls } from '../outputs/text.ts';
import { ensureBrowser } from './doctor/browser.ts';
import type { SeenApp } from './init/detect-app.ts';
import { entryOf, wholeQuery, type Entry } from './init/entry.ts';
import { CONFIGS, isTaken, writeNew, type Written } from './init/files.ts';
import { TITLES } from './init/speech.ts';
import { configText, JOURNEYS, KINDS, SET_CREDENTIALS, type Kind } from './init/templates.ts';
import { CI_SYSTEMS, type CiSystem } from './init/workflows.ts';
import { printJson } from './terminal/stdio.ts';

const DEFAULT_URL = 'http://localhost:3000';

interface InitFlags {
  url?: string;
  kind?: Kind;
  ci?: CiSystem;
  install?: boolean;
  json?: boolean;
}

/** A URL as a shell takes it. A parsed one has no double quote. */
function shellWord(url: string): string {
  return /^[\w:/.-]+$/.test(url) ? url : `"${url}"`;
}

/** Undefined if the app does not answer. */
async function look(
  entry: Entry,
  browser: string,
  credentials?: UrlCredentials,
): Promise<SeenApp | undefined> {
  const { lookAt } = await import('./init/detect-app.ts');
  // Not as the person whom the given URL names, who may be real.
  const address = new URL(wholeQuery(entry, `busload${Date.now()}`) || entry.url, entry.url);
  const seen = await lookAt(address.href, browser, credentials).catch(() => undefined);
  if (seen === undefined)
    console.log(
      `! ${stripControls(address.origin)} does not answer, so it is taken for a survey. Start it before you go on.`,
    );
  else if (seen.status >= 400)
    console.log(`! The URL answers with status ${seen.status}. Is it the one that visitors get?`);
  return seen;
}

function describeSpeech({ endpoints, hasForms }: SeenApp): string {
  const spoken = endpoints.map(
    ({ protocol, url }) => `${TITLES[protocol]}${protocol === 'ddp' ? '' : ` at ${url.pathname}`}`,
  );
  if (spoken.length > 0) return `The app speaks ${stripControls(new Intl.ListFormat('en').format(spoken))}.`;
  return `The app's first page ${hasForms ? 'uses forms only' : 'speaks plain HTTP only'}. What later pages speak is measured too.`;
}

function describeApp(seen: SeenApp | undefined, { personal }: Entry, flags: InitFlags): string[] {
  return [
    seen && describeSpeech(seen),
    seen?.isSurvey === false &&
      !flags.kind &&
      'The app shows no survey, so the journey only opens its page. For a survey: busload init --kind survey',
    personal.length > 0 && `Each visit gets its own ${stripControls(personal.join(', '))}.`,
  ].filter((line) => typeof line === 'string');
}

interface Setup extends Written {
  /** What the user does next. */
  next: string[];
}

interface JourneySetup extends Setup {
  kind: Kind;
  speaks: string[];
}

async function setUpJourney(url: string, flags: InitFlags): Promise<JourneySetup> {
  const browser = flags.install ? ensureBrowser() : findBrowser();
  const entry = entryOf(withoutUrlCredentials(url));
  const credentials = credentialsIn(new URL(url));
  const needsLook = flags.kind === undefined || flags.kind === 'protocol';
  const seen = browser !== undefined && needsLook ? await look(entry, browser, credentials) : undefined;
  for (const line of describeApp(seen, entry, flags)) console.log(line);
  const kind = flags.kind ?? (seen?.isSurvey === false ? 'page' : 'survey');
  const endpoints = seen?.endpoints ?? [];
  const panel = entry.panel ?? (seen?.readsProlific ? 'prolific' : undefined);
  const journey = `journeys/${kind}.ts`;
  const ownConfig = CONFIGS.find(isTaken);
  const files = writeNew([
    { path: journey, text: JOURNEYS[kind]({ ...entry, panel }, endpoints) },
    {
      path: ownConfig ?? 'busload.config.ts',
      text: configText(entry.url, kind, journey, endpoints, credentials !== undefined),
    },
  ]);
  // A config that was there does not know the journey, and may be for another app.
  const naming = ownConfig ? ` ${journey} --url ${shellWord(entry.url)}` : '';
  const next = [
    ...(credentials
      ? [
          ownConfig
            ? `Give ${ownConfig} the app's password as use.httpCredentials. It was not written.`
            : `${SET_CREDENTIALS}, to those of the URL. They were not written.`,
        ]
      : []),
    ...(browser === undefined ? ['npx busload doctor --install    # there is no browser yet'] : []),
    `npx busload run${naming}    # a small load test`,
    `npx busload try${naming} --think-scale 0    # one quick visit, step by step`,
  ];
  return { kind, speaks: endpoints.map(({ protocol }) => protocol), ...files, next };
}

/** With --ci, a journey is written only if a URL or a kind asks for one. */
async function setUp(given: string | undefined, flags: InitFlags): Promise<Setup> {
  const url = parseUrl(given ?? DEFAULT_URL).href;
  if (!flags.ci) return setUpJourney(url, flags);

  const { repositoryHere, setUpCi } = await import('./init/ci.ts');
  const repository = repositoryHere();
  if (given === undefined && flags.kind === undefined) {
    if (flags.install) ensureBrowser();
    return setUpCi(flags.ci, repository);
  }
  const journey = await setUpJourney(url, flags);
  const ci = await setUpCi(flags.ci, repository);
  const both = (key: keyof Setup): string[] => [...journey[key], ...ci[key]];
  return { ...journey, ...ci, written: both('written'), kept: both('kept'), next: both('next') };
}

async function init(given: string | undefined, flags: InitFlags): Promise<void> {
  const { next, ...result } = await setUp(given ?? flags.url, flags);
  const { npmSteps } = await import('./init/packages.ts');
  const lines = [...npmSteps(), ...next].flatMap((step) => step.split('\n'));
  console.log(['\nNext:', ...lines.map((line) => `  ${stripControls(line)}`)].join('\n'));
  if (flags.json) printJson(result);
}

export function initCommand(): Command {
  return new Command('init')
    .description('write a config and a first journey, or a CI workflow, and overwrite nothing')
    .argument('[url]', `the app (default: ${DEFAULT_URL})`)
    .option('--url <url>', 'the app, as a flag')
    .addOption(
      new Option('--kind <kind>', 'the journey to write (default: by a look at the app)').choices(KINDS),
    )
    .addOption(
      new Option('--ci <system>', 'write a CI workflow and its script; with no URL, only those').choices(
        CI_SYSTEMS,
      ),
    )
    .option('--install', 'get a browser if there is none, as doctor --install does')
    .option('--json', 'print the result as JSON')
    .addHelpText(
      'after',
      '\nExample:\n  busload init http://localhost:3000 --install\n  busload init --ci github',
    )
    .action(init);
}
