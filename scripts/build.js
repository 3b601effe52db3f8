// Builds dist/. With arguments, only the named parts: `node scripts/build.js node dashboard`.
import { execFileSync } from 'node:child_process';
import { cpSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, join, relative, resolve, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'vite';
import { injectedScript } from './injected-script.js';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));

/**
 * Bundles code that runs in a browser into one script, and its styles into one sheet.
 * @param {string} entry
 * @param {string} outDir
 * @param {string} name
 * @returns {Promise<void>}
 */
async function bundle(entry, outDir, name) {
  await build({
    configFile: false,
    logLevel: 'warn',
    define: { 'process.env.NODE_ENV': '"production"' },
    build: {
      outDir,
      emptyOutDir: false,
      lib: { entry, name, formats: ['iife'], fileName: () => `${name}.js`, cssFileName: name },
    },
  });
}

/** The entry of each process or thread, and the modules that it starts with, in the order in which it loads them. */
const ENTRIES = {
  'runner/cli/main': ['runner/cli/main', 'runner/cli/program'],
  'runner/worker/main': ['runner/worker/main'],
  'dashboard/server/thread-main': [],
};

/** Packages that most commands load, and that have many files or a slow entry. The rest stay in node_modules. */
const INLINED =
  /^(socket\.io-parser|engine\.io-parser|@msgpack\/msgpack|eventsource-parser|zod|commander|string-width|log-update|tough-cookie|pure-rand|d3-random|alea|fastest-levenshtein)($|\/)/;

/** @param {string} path */
function isInDist(path) {
  return !relative('dist', path).startsWith('..');
}

/**
 * One chunk for all that a module imports, which would otherwise be dozens. The module itself stays out: while it
 * awaits at its top level, nothing that imports its chunk could load.
 * @param {string} start
 * @returns {import('vite').Rolldown.CodeSplittingGroup}
 */
function importsOf(start) {
  const path = resolve(`dist/${start}.js`);
  return {
    debugName: start,
    name(id, context) {
      const isImported = context.getModuleInfo(id)?.importers.some((importer) => resolve(importer) === path);
      return isImported ? `${basename(start)}-imports` : null;
    },
  };
}

/**
 * Replaces the entry file of a process or thread with a bundle. Node 20 spends about a millisecond on each module that
 * it loads, so this takes a fifth off the CPU of starting a run.
 * @param {string} entry
 * @param {string[]} starts
 * @returns {Promise<void>}
 */
async function bundleEntry(entry, starts) {
  const chunks = `runner/chunks/${entry.split('/')[1]}`;
  await build({
    configFile: false,
    logLevel: 'warn',
    ssr: { noExternal: true },
    plugins: [
      {
        // A module finds its neighbours from its own place in dist/. Every file of the bundle is two folders deep.
        name: 'keep-module-urls',
        transform(code, id) {
          if (!isInDist(id) || !code.includes('import.meta.url')) return null;
          const path = JSON.stringify(`../../${relative('dist', id).replaceAll(sep, '/')}`);
          return code.replaceAll(
            'import.meta.url',
            `new URL(/* @vite-ignore */ ${path}, import.meta.url).href`,
          );
        },
      },
    ],
    build: {
      ssr: true,
      outDir: 'dist',
      emptyOutDir: false,
      license: { fileName: `${chunks}-LICENSES.md` },
      rolldownOptions: {
        input: { [entry]: `dist/${entry}.js` },
        external: (id, importer, isResolved) =>
          !isResolved &&
          /^[\w@]/.test(id) &&
          importer !== undefined &&
          isInDist(importer) &&
          !INLINED.test(id),
        // The command has loaded already what the library's `run` loads late.
        checks: { ineffectiveDynamicImport: false },
        output: {
          chunkFileNames: `${chunks}-[name]-[hash].js`,
          comments: { jsdoc: false, annotation: false },
          codeSplitting: { groups: starts.map(importsOf) },
        },
      },
    },
  });
}

const LIGHT = 'dist/runner/engines/light';

/** @type {Record<string, () => unknown>} */
const parts = {
  async node() {
    // TypeScript 7 builds in 2 s, and 6 in 15. The linter and some tests need the API of 6.
    const manifest = createRequire(import.meta.url).resolve('typescript-native/package.json');
    const tsc = join(manifest, '../bin/tsc');
    execFileSync(process.execPath, [tsc, '-p', 'tsconfig.build.json'], { stdio: 'inherit' });
    for (const [entry, starts] of Object.entries(ENTRIES)) await bundleEntry(entry, starts);
    cpSync('runner/cli/init/shell', 'dist/runner/cli/init/shell', { recursive: true });
  },
  agent: () => bundle('runner/engines/browser/page/agent.ts', 'dist/runner/engines/browser', 'agent'),
  async light() {
    await bundle('runner/engines/light/page/agent.ts', LIGHT, 'agent');
    cpSync('runner/engines/light/missing-apis.json', join(LIGHT, 'missing-apis.json'));
    writeFileSync(join(LIGHT, 'injected.js'), await injectedScript());
  },
  reader: () => bundle('runner/survey/page/reader.ts', 'dist/runner/survey', 'reader'),
  dashboard: () => bundle('dashboard/web/main.tsx', 'dist/dashboard/web', 'dashboard'),
  async survey() {
    cpSync('fixtures/survey/public', 'dist/fixtures/survey/public', { recursive: true });
    await bundle('fixtures/survey/client/main.ts', 'dist/fixtures/survey/public', 'survey');
  },
};

const chosen = process.argv.slice(2);
if (chosen.length === 0) rmSync('dist', { recursive: true, force: true });
for (const [name, part] of Object.entries(parts)) {
  if (chosen.length === 0 || chosen.includes(name)) await part();
}
if (chosen.length === 0) writeFileSync('dist/.built', '');
