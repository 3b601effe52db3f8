// What `init --ci` does: writes the workflow and its script, and says what is left to do.
import { readFileSync } from 'node:fs';
import { posix } from 'node:path';
import { readSettings } from '../../config/flags.ts';
import { messageOf, UsageError } from '../../core/errors.ts';
import * as busload from '../../index.ts';
import { stripControls } from '../../outputs/text.ts';
import { findDatabases } from './databases.ts';
import { CONFIGS, isTaken, writeNew, type Written } from './files.ts';
import { findApp, type App } from './find-app.ts';
import { gateScript, LOADS, SCRIPT } from './gate-script.ts';
import { installerOf, manifestOf } from './packages.ts';
import { foldersUpFrom, openRepository, pathBetween, type Repository } from './repository.ts';
import { WORKFLOWS, type CiSystem, type Job } from './workflows.ts';

const DEFAULT_NODE = 22;
const OLDEST_NODE = 20;
const GITLAB_FILE = '.gitlab-ci.yml';
const APP_NAMES = {
  meteor: 'a Meteor app',
  otree: 'an oTree app',
  streamlit: 'a Streamlit app',
  node: 'a Node app',
};

interface ConfigFacts {
  url?: string;
  hasJourney: boolean;
  hasOnlyProtocolUsers: boolean;
  hasLightUsers: boolean;
}

export interface CiSetup extends Written {
  app: App['kind'];
  /** What the user must still do. */
  next: string[];
}

async function readConfig(): Promise<ConfigFacts> {
  try {
    const { url, engine, entries } = await readSettings([], {}, busload);
    const sources = entries.map(({ journey }) => readFileSync(journey, 'utf8'));
    return {
      url,
      hasJourney: entries.length > 0,
      hasOnlyProtocolUsers:
        sources.length > 0 && sources.every((text) => /\b(protocol|ddp)Journey\(/.test(text)),
      hasLightUsers: entries.some((entry) => (entry.engine ?? engine) === 'light'),
    };
  } catch (error) {
    console.log(
      stripControls(`! The config cannot be read, so its users are taken for browsers: ${messageOf(error)}`),
    );
    return { hasJourney: true, hasOnlyProtocolUsers: false, hasLightUsers: false };
  }
}

/** The version that the app pins, if busload runs on it. */
function nodeMajorOf(repository: Repository, { folder }: App): number {
  const pins = foldersUpFrom(folder).flatMap((one) =>
    ['.nvmrc', '.node-version'].map((name) => repository.read(one, name)),
  );
  const major = Number(/^v?(\d+)/.exec(pins.find(Boolean) ?? '')?.[1]);
  return major >= OLDEST_NODE ? major : DEFAULT_NODE;
}

/** The nearest folder whose package.json lists busload. */
function busloadFolder(repository: Repository): string | undefined {
  return foldersUpFrom(repository.here).find((folder) => {
    const { dependencies, devDependencies } = manifestOf(repository, folder);
    return 'busload' in { ...dependencies, ...devDependencies };
  });
}

function jobName(folder: string): string {
  const words = folder.toLowerCase().match(/[a-z\d]+/g) ?? [];
  return ['load-gate', ...words].join('-');
}

/** The workflow's path from the root. GitLab reads one file, so if that is the user's the job gets another. */
function workflowPath(system: CiSystem, repository: Repository, { name }: Job): string {
  if (system === 'github') return `.github/workflows/${name}.yml`;
  const hasJob = new RegExp(`^${name}:`, 'm').test(repository.read(GITLAB_FILE));
  return hasJob || !isTaken(posix.join(repository.root, GITLAB_FILE)) ? GITLAB_FILE : `.gitlab/${name}.yml`;
}

function gitlabSteps(repository: Repository, path: string): string[] {
  const own = repository.read(GITLAB_FILE);
  if (!path.startsWith('.gitlab/') || own.includes(path)) return [];
  const [stages] = /^stages:.*(\r?\n[\s#-].*)*/m.exec(own) ?? [];
  return [
    /^include:/m.test(own)
      ? `Add this to the "include:" list in ${GITLAB_FILE}:\n  - local: ${path}`
      : `Add this to ${GITLAB_FILE}:\n  include:\n    - local: ${path}`,
    ...(stages && !/(?<![\w-])test(?![\w-])/.test(stages)
      ? [`Your pipeline has no stage "test", so give the job a "stage:" in ${path}.`]
      : []),
    ...(own.includes('merge_request')
      ? []
      : [
          'Make your other jobs run in merge request pipelines too, with "workflow: rules". GitLab judges a merge request by that pipeline alone.',
        ]),
  ];
}

function appSteps(repository: Repository, app: App): string[] {
  if (app.kind === 'unknown')
    return [`Fill in start_app in ${SCRIPT}. Until then the script refuses to run.`];
  if (app.kind === 'otree' && !(app.session && app.room))
    return [`Fill in session_config and room in ${SCRIPT}.`];
  return app.kind === 'meteor' ? meteorSteps(repository, app) : [];
}

function meteorSteps(repository: Repository, app: App & { kind: 'meteor' }): string[] {
  const hasOldNode = /^METEOR@[012]\./.test(repository.read(app.folder, '.meteor/release'));
  const isInside = foldersUpFrom(repository.here).includes(app.folder);
  const loadsEveryFile = !manifestOf(repository, app.folder).meteor?.mainModule;
  const isIgnored =
    repository.read(app.folder, '.meteorignore') !== '' ||
    /(^|\/)(tests|imports|\.[^/]+)(\/|$)/.test(pathBetween(app.folder, repository.here));
  return [
    hasOldNode &&
      busloadFolder(repository) === app.folder &&
      "This Meteor's Node is too old for busload. If the build fails on it, move busload to a folder with its own package.json, such as tests/load, and run init there.",
    app.settings !== '' &&
      `See that ${app.settings} holds no key to a live service, since both builds run with it.`,
    isInside &&
      loadsEveryFile &&
      !isIgnored &&
      "List busload's config, journeys and runs in .meteorignore, since this app has no mainModule and so loads every file.",
  ].filter((step) => typeof step === 'string');
}

function describeApp(app: App): string {
  if (app.kind !== 'unknown')
    return `Found ${APP_NAMES[app.kind]}${app.folder === '.' ? '' : ` in ${app.folder}`}.`;
  if (app.candidates.length === 0) return 'Found no app that busload knows how to start.';
  return `Found several apps: ${app.candidates.join(', ')}. For one of them, run init in its folder.`;
}

/** Refuses a place where the workflow could not work, so call it before anything is written. */
export function repositoryHere(): Repository {
  const repository = openRepository(process.cwd());
  if (/[$*?[\]!\p{Cc}]/u.test(repository.here))
    throw new UsageError(
      `CI would read the folder's name "${repository.here}" as a variable or a pattern`,
      'run init in a folder with none of $ * ? [ ] ! in its path',
    );
  return repository;
}

export async function setUpCi(system: CiSystem, repository: Repository): Promise<CiSetup> {
  const config = await readConfig();
  const app = findApp(repository, config.url);
  const { variables, driver } = findDatabases(repository, app);
  const installedIn = busloadFolder(repository);
  const job: Job = {
    app,
    name: jobName(repository.here),
    folder: repository.here,
    load: config.hasOnlyProtocolUsers ? LOADS.protocol : LOADS.browsers,
    databases: variables,
    installer: installerOf(repository, app.folder),
    busloadInstaller: installerOf(repository, installedIn ?? repository.here),
    nodeMajor: nodeMajorOf(repository, app),
    needsLightpanda: config.hasLightUsers,
    hasSubmodules: repository.files.includes('.gitmodules'),
  };
  const path = workflowPath(system, repository, job);
  console.log(stripControls(describeApp(app)));
  const files = writeNew([
    { path: pathBetween(repository.here, path), text: WORKFLOWS[system](job) },
    { path: SCRIPT, text: gateScript(job), isExecutable: true },
  ]);
  const isScriptNew = files.written.includes(SCRIPT);
  const next = [
    !installedIn && 'Make busload a dev dependency in package.json, so that CI installs it.',
    !config.hasJourney &&
      (CONFIGS.some(isTaken)
        ? 'List your journey under "scenarios" in the config.'
        : 'Start the app, and write a config and a journey: npx busload init URL'),
    ...(isScriptNew ? appSteps(repository, app) : []),
    variables.length > 0 &&
      `Give each build a database of its own: set ${variables.map((name) => `OLD_${name} and NEW_${name}`).join(', ')} in ${path}.`,
    driver &&
      `The app uses ${driver}. Make it read DATABASE_URL, or name its own variable under "databases" in ${SCRIPT}.`,
    ...gitlabSteps(repository, path),
    isScriptNew &&
      config.hasJourney &&
      !config.hasOnlyProtocolUsers &&
      // Its binary messages cannot be recorded.
      app.kind !== 'streamlit' &&
      `The gate sends a few browsers. For a finer verdict much sooner, make a recording (busload record) the config's journey, delete ${SCRIPT}, and run this command again.`,
    `Try it here, with the name of your target branch: ${SCRIPT} main`,
  ].filter((step) => typeof step === 'string');
  return { ...files, app: app.kind, next };
}
