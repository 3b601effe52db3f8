// Rewrites the list of the web APIs that Chromium has and Lightpanda lacks. Run it after a build, when either changes.
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

/** @typedef {{ globals: string[], methods: Record<string, string[]> }} Apis */

/**
 * Runs in the page.
 * @returns {Apis}
 */
function listApis() {
  const globals = [globalThis, Window.prototype].flatMap((owner) => Object.getOwnPropertyNames(owner));
  /** @param {object | undefined} owner */
  const methodsOf = (owner) =>
    Object.entries(Object.getOwnPropertyDescriptors(owner ?? {})).flatMap(([name, { value }]) =>
      typeof value === 'function' ? name : [],
    );
  const interfaces = globals.filter((name) => /^[A-Z]/.test(name));
  const methods = interfaces.map((name) => {
    const owner = Reflect.get(globalThis, name);
    return [name, [...methodsOf(owner), ...methodsOf(owner?.prototype)]];
  });
  return { globals, methods: Object.fromEntries(methods) };
}

/**
 * @param {string} url
 * @param {string} engine
 * @returns {Promise<Apis>}
 */
async function apisOf(url, engine) {
  const cwd = mkdtempSync(join(tmpdir(), 'busload-'));
  const body = `await page.goto('/'); console.log(JSON.stringify(await page.evaluate(${listApis})));`;
  writeFileSync(
    join(cwd, 'list.js'),
    `import { journey } from 'busload'; export default journey('list', async ({ page }) => { ${body} });`,
  );
  const command = fileURLToPath(new URL('../bin/busload.js', import.meta.url));
  const { stdout, stderr } = await promisify(execFile)(
    process.execPath,
    [command, 'try', 'list.js', '--url', url, '--engine', engine],
    { cwd },
  );
  rmSync(cwd, { recursive: true });
  return JSON.parse(/\{"globals".*\}/.exec(stdout + stderr)?.[0] ?? stderr);
}

/** @param {string} url */
async function writeList(url) {
  const chromium = await apisOf(url, 'browser');
  const light = await apisOf(url, 'light');
  const known = new Set([...light.globals, ...Object.values(light.methods).flat()]);
  /** @param {string[]} names */
  const lacking = (names) =>
    [...new Set(names)].filter((name) => !known.has(name) && !/^(on|_)/.test(name)).sort();
  const list = {
    globals: lacking(chromium.globals).join(' '),
    methods: lacking(Object.values(chromium.methods).flat()).join(' '),
  };
  writeFileSync(
    new URL('../runner/engines/light/missing-apis.json', import.meta.url),
    `${JSON.stringify(list, null, 2)}\n`,
  );
}

const server = createServer((_, response) => response.setHeader('Content-Type', 'text/html').end('<p>'));
await once(server.listen(0, '127.0.0.1'), 'listening');
await writeList(`http://127.0.0.1:${/** @type {{ port: number }} */ (server.address()).port}/`);
server.close();
