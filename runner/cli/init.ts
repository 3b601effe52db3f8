import { lstatSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { Command, Option } from 'commander';
import { findBrowser } from '../chromium/find.ts';
import { messageOf, UsageError } from '../core/errors.ts';
import { stripControls } from '../outputs/text.ts';
import { ensureBrowser } from './doctor/browser.ts';
import { configText, JOURNEYS, type Kind } from './init/templates.ts';
import { printJson } from './terminal/stdio.ts';

const DEFAULT_URL = 'http://localhost:3000';
const CONFIGS = ['ts', 'mts', 'cts', 'js', 'mjs', 'cjs'].map((extension) => `busload.config.${extension}`);

interface InitFlags {
  url?: string;
  kind?: Kind;
  install?: boolean;
  json?: boolean;
}

function checkUrl(given: string): string {
  const url = URL.parse(given);
  if (!url || !/^https?:$/.test(url.protocol))
    throw new UsageError(
      `"${given.replace(/[^/]*@|\?.*/g, '')}" is not an http or https URL`,
      `such as: busload init ${DEFAULT_URL}`,
    );
  if (url.username || url.password)
    throw new UsageError(
      'the URL has credentials, which would be written into the config',
      'leave them out, and set use.httpCredentials from the environment',
    );
  return url.href;
}

/** A dangling link counts as taken too, since writing would go through it. */
function isTaken(path: string): boolean {
  try {
    return lstatSync(path, { throwIfNoEntry: false }) !== undefined;
  } catch {
    return false;
  }
}

function create(path: string, text: string): void {
  try {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text, { flag: 'wx' });
  } catch (error) {
    throw new UsageError(
      `cannot write ${path}: ${messageOf(error)}`,
      'run init in a folder that you may write to',
    );
  }
}

async function chooseKind(url: string, browser: string | undefined): Promise<Kind> {
  if (browser === undefined) return 'survey';
  const { kindOfApp } = await import('./init/detect-app.ts');
  const kind = await kindOfApp(url, browser).catch(() => undefined);
  if (kind === undefined)
    console.log(
      `! ${stripControls(new URL(url).origin)} does not answer, so it is taken for a survey. Start it before you go on.`,
    );
  if (kind === 'page')
    console.log(
      'The app shows no survey, so the journey only opens its page. For a survey: busload init --kind survey',
    );
  return kind ?? 'survey';
}

async function init(given: string | undefined, flags: InitFlags): Promise<void> {
  const url = checkUrl(given ?? flags.url ?? DEFAULT_URL);
  const browser = flags.install ? ensureBrowser() : findBrowser();
  const kind = flags.kind ?? (await chooseKind(url, browser));
  const journey = `journeys/${kind}.ts`;
  const ownConfig = CONFIGS.find(isTaken);
  const files = [
    { path: journey, text: JOURNEYS[kind] },
    { path: ownConfig ?? 'busload.config.ts', text: configText(url, kind, journey) },
  ];
  const kept = files.map(({ path }) => path).filter(isTaken);
  for (const { path, text } of files) {
    if (!kept.includes(path)) create(path, text);
    console.log(kept.includes(path) ? `Kept  ${path}, which was there` : `Wrote ${path}`);
  }
  // A config that was there does not know the journey, and may be for another app.
  const naming = ownConfig ? ` ${journey} --url ${new URL(url).origin}` : '';
  console.log(
    [
      '\nNext:',
      ...(browser === undefined ? ['  npx busload doctor --install    # there is no browser yet'] : []),
      `  npx busload run${naming}    # a small load test`,
      `  npx busload try${naming} --think-scale 0    # one quick visit, step by step`,
    ].join('\n'),
  );
  if (flags.json)
    printJson({ kind, written: files.map(({ path }) => path).filter((path) => !kept.includes(path)), kept });
}

export function initCommand(): Command {
  return new Command('init')
    .description('write a config and a first journey, and overwrite nothing')
    .argument('[url]', `the app (default: ${DEFAULT_URL})`)
    .option('--url <url>', 'the same, as a flag')
    .addOption(
      new Option('--kind <kind>', 'the journey to write (default: by a look at the app)').choices([
        'survey',
        'page',
      ]),
    )
    .option('--install', 'get a browser if there is none, as doctor --install does')
    .option('--json', 'print the result as JSON')
    .addHelpText('after', '\nExample:\n  busload init http://localhost:3000 --install')
    .action(init);
}
