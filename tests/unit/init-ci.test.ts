import { execFileSync } from 'node:child_process';
import { posix } from 'node:path';
import { expect, test } from 'vitest';
import { findDatabases } from '../../runner/cli/init/databases.ts';
import { findApp } from '../../runner/cli/init/find-app.ts';
import { gateScript, shellQuote } from '../../runner/cli/init/gate-script.ts';
import { installerOf } from '../../runner/cli/init/packages.ts';
import type { Repository } from '../../runner/cli/init/repository.ts';

function repository(files: Record<string, string>, here = '.'): Repository {
  return { root: '/', here, files: Object.keys(files), read: (...path) => files[posix.join(...path)] ?? '' };
}

const NODE = '{ "scripts": { "start": "node ." } }';
const METEOR = {
  'app/.meteor/release': 'METEOR@3.3',
  'app/package.json': '{ "scripts": { "start": "meteor --settings=\'dev s.json\'" } }',
};
const OTREE = {
  'requirements.txt': 'otree',
  'settings.py': `SESSION_CONFIGS = [\n  dict(name='a', display_name='A'),\n  # dict(name='c'),\n  {'name': "b"},\n]\nROOMS = [dict(name='lab')]`,
};

test.each([
  [{ 'package.json': NODE }, '.', { kind: 'node', folder: '.' }],
  [{ 'package.json': NODE, 'load/package.json': '{}' }, 'load', { kind: 'node', folder: '.' }],
  [METEOR, 'load', { kind: 'meteor', folder: 'app', settings: 'dev s.json' }],
  [{ ...METEOR, 'package.json': '{ "scripts": { "start": "cd app && meteor" } }' }, '.', { kind: 'meteor' }],
  [{ '.meteor/release': 'METEOR@2.16', 'settings.json': '{}' }, '.', { settings: 'settings.json' }],
  [OTREE, '.', { kind: 'otree', room: 'lab', session: '' }],
  [{ 'requirements.txt': 'streamlit', 'a.py': 'import streamlit as st', 'b.py': '' }, '.', { main: 'a.py' }],
  [{ 'a/package.json': NODE, 'b/package.json': NODE }, '.', { kind: 'unknown', candidates: ['a', 'b'] }],
  [{ 'main.go': '' }, '.', { kind: 'unknown', candidates: [] }],
])('the app is found from its files, and its script is whole: %#', (files, here, expected) => {
  const found = repository(files, here);
  const app = findApp(found);
  expect(app).toMatchObject(expected);
  const script = gateScript({
    app,
    installer: installerOf(found, app.folder),
    databases: [],
    load: '--users 4',
  });
  expect(script).not.toMatch(/@\w+@/);
  execFileSync('bash', ['-n'], { input: script });
});

test("an oTree session is that of the config's room", () => {
  expect(findApp(repository(OTREE), 'http://localhost:8000/room/b?x=1')).toMatchObject({
    room: 'b',
    session: 'b',
  });
});

const withBusload = (source: string) => ({
  'web/package-lock.json': '{}',
  'web/package.json': JSON.stringify({ devDependencies: { busload: source, ws: '^8.0.0' } }),
});

test.each([
  [{ 'web/package-lock.json': '{}' }, 'npm ci', 'web'],
  [{ 'web/yarn.lock': '# yarn lockfile v1' }, 'yarn install --frozen-lockfile', 'web'],
  [{ 'web/yarn.lock': '__metadata:\r\n' }, 'yarn install --immutable', 'web'],
  [{ 'pnpm-lock.yaml': '', 'pnpm-workspace.yaml': '' }, 'pnpm install --frozen-lockfile', '.'],
  [{ 'package-lock.json': '{}', 'package.json': '{ "workspaces": ["web"] }' }, 'npm ci', '.'],
  [{ 'package-lock.json': '{}', 'package.json': '{}' }, 'npm install --no-package-lock', 'web'],
  [withBusload('git+file:///a/busload'), 'npm ci --allow-git=root', 'web'],
  [withBusload('lab/busload#main'), 'npm ci --allow-git=root', 'web'],
  [withBusload('https://example.com/lab/busload.git'), 'npm ci --allow-git=root', 'web'],
  [withBusload('https://example.com/busload-0.1.0.tgz'), 'npm ci --allow-remote=root', 'web'],
  [withBusload('file:vendor/busload-0.1.0.tgz'), 'npm ci', 'web'],
  [{ ...withBusload('github:lab/busload'), 'web/.npmrc': 'allow-git = all\r\n' }, 'npm ci', 'web'],
])('packages are installed by the lock file of the folder or its workspace: %#', (files, command, folder) => {
  expect(installerOf(repository(files), 'web')).toMatchObject({ command, folder });
});

test('databases are the variables that the app reads, but not those that the script sets or only a test reads', () => {
  const databasesOf = (files: Record<string, string>) =>
    findDatabases(repository(files), findApp(repository(files)));
  expect(
    databasesOf({
      'package.json': NODE,
      'a.js': 'const { PORT, REDIS_URL } = process.env; process.env.DB_PASSWORD; process.env["APP_DB_NAME"]',
      'schema.prisma': 'url = env("DATABASE_URL")',
      '.env.example': 'ROOT_URL=\r\nMONGODB_URI=\r\n',
      'tests/a.js': 'process.env.TEST_DB_URL',
    }),
  ).toEqual({ variables: ['APP_DB_NAME', 'DATABASE_URL', 'MONGODB_URI', 'REDIS_URL'] });
  expect(databasesOf({ ...METEOR, 'app/a.js': 'process.env.MONGO_URL' })).toEqual({ variables: [] });
  expect(
    databasesOf({ 'package.json': '{ "scripts": { "start": "x" }, "dependencies": { "pg": "8" } }' }),
  ).toEqual({
    variables: ['DATABASE_URL'],
    driver: 'pg',
  });
});

test('a name stays text in the script', () => {
  const name = `it's "$(echo a)" \`echo b\` $& ~ *`;
  expect(execFileSync('bash', ['-c', `printf %s ${shellQuote(name)}`], { encoding: 'utf8' })).toBe(name);
});
