// Builds dist/. With arguments, only the named parts: `node scripts/build.js node dashboard`.
import { execFileSync } from 'node:child_process';
import { cpSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { build } from 'vite';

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

/** @type {Record<string, () => unknown>} */
const parts = {
  node() {
    const tsc = createRequire(import.meta.url).resolve('typescript/bin/tsc');
    execFileSync(process.execPath, [tsc, '-p', 'tsconfig.build.json'], { stdio: 'inherit' });
  },
  agent: () => bundle('runner/engines/browser/page/agent.ts', 'dist/runner/engines/browser', 'agent'),
  reader: () =>
    bundle('runner/engines/browser/survey/page/reader.ts', 'dist/runner/engines/browser/survey', 'reader'),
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
