// Preloaded into each process that the tests start, so that nothing is compiled twice: neither the bundles of
// Playwright and Babel, whose code NODE_COMPILE_CACHE keeps from Node 22 on, nor a journey's TypeScript.
const { createHash, randomUUID } = require('node:crypto');
const { existsSync, mkdirSync, readFileSync, renameSync, statSync, writeFileSync } = require('node:fs');
const Module = require('node:module');
const { dirname, extname, join } = require('node:path');
const { cachedDataVersionTag } = require('node:v8');
const { Script } = require('node:vm');

const FOLDER = join(__dirname, '../../.cache/compiled');
const BUNDLES =
  /[\\/](coreBundle\.js|utilsBundle\.js|babelBundle\.js|matchers[\\/]expect\.js|jiti[\\/]dist[\\/]jiti\.cjs)$/;
const BABEL = /[\\/]jiti[\\/]dist[\\/]babel\.cjs$/;
/** V8 compiles a function when it is first called, so a bundle's code is saved again once more of it has run. */
const SAVE_AFTER_MS = [0, 500, 1000];

function pathFor(...key) {
  return join(FOLDER, createHash('sha1').update(JSON.stringify(key)).digest('hex'));
}

function versionOf(filename) {
  const { size, mtimeMs } = statSync(filename);
  return [filename, size, mtimeMs];
}

/** By way of a rename, since other processes and threads may be reading the file. */
function save(file, content) {
  mkdirSync(FOLDER, { recursive: true });
  const draft = `${file}.${randomUUID()}`;
  writeFileSync(draft, content);
  renameSync(draft, file);
}

/** One character beyond ASCII would have V8 decode the whole bundle, and hold it at two bytes a character. */
function asciiSourceOf(filename) {
  const file = pathFor(versionOf(filename));
  if (existsSync(file)) return readFileSync(file, 'latin1');
  const escape = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  const source = Module.wrap(readFileSync(filename, 'utf8').replace(/[\u0080-\uffff]/g, escape));
  save(file, source);
  return source;
}

function runBundle(module, filename) {
  // The tag changes with V8's version and flags, and V8 refuses code that was compiled under others.
  const tag = cachedDataVersionTag();
  const file = pathFor(versionOf(filename), tag);
  const cachedData = existsSync(file) ? readFileSync(file) : undefined;
  const script = new Script(asciiSourceOf(filename), { filename, cachedData });
  const saveCode = () => cachedDataVersionTag() === tag && save(file, script.createCachedData());
  if (!cachedData) for (const ms of SAVE_AFTER_MS) setTimeout(saveCode, ms).unref();
  const { exports } = module;
  script
    .runInThisContext()
    .call(exports, exports, Module.createRequire(filename), module, filename, dirname(filename));
}

/** jiti's Babel, which is loaded only for a text that it has not yet compiled with the same options. */
function rememberingBabel(filename) {
  let babel;
  return (options) => {
    // Only `import.meta` and an error put a file's path in its code.
    const place = /import\s*\.\s*meta/.test(options.source) ? options.filename : extname(options.filename);
    const file = pathFor(versionOf(filename), { ...options, filename: place });
    if (existsSync(file)) return { code: readFileSync(file, 'utf8') };
    if (!babel) {
      babel = { exports: {} };
      runBundle(babel, filename);
    }
    const result = babel.exports(options);
    if (!result.error) save(file, result.code);
    return result;
  };
}

const load = Module._extensions['.js'];
Module._extensions['.js'] = (module, filename) => {
  if (BABEL.test(filename)) module.exports = rememberingBabel(filename);
  else if (BUNDLES.test(filename)) runBundle(module, filename);
  else load(module, filename);
};
