// Keeps V8's compiled code for the bundles of Playwright and Babel, as NODE_COMPILE_CACHE does from Node 22 on.
// Preloaded into each process that the tests start, it saves a browser worker 0.45 s of CPU.
const { createHash, randomUUID } = require('node:crypto');
const { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } = require('node:fs');
const Module = require('node:module');
const { dirname, join } = require('node:path');
const { cachedDataVersionTag } = require('node:v8');
const { Script } = require('node:vm');

const FOLDER = join(__dirname, '../../.cache/compiled');
const BUNDLES =
  /[\\/](coreBundle\.js|utilsBundle\.js|babelBundle\.js|matchers[\\/]expect\.js|(babel|jiti)\.cjs)$/;

/** By way of a rename, since other processes and threads may be reading the file. */
function save(file, script) {
  mkdirSync(FOLDER, { recursive: true });
  const draft = `${file}.${randomUUID()}`;
  writeFileSync(draft, script.createCachedData());
  renameSync(draft, file);
}

const compile = Module.prototype._compile;
Module.prototype._compile = function (source, filename, ...rest) {
  if (!BUNDLES.test(filename)) return compile.call(this, source, filename, ...rest);
  const digest = createHash('sha1').update(source, 'latin1').digest('hex');
  // The tag changes with V8's version and flags, and V8 refuses code that was compiled under others.
  const file = join(FOLDER, `${digest}-${cachedDataVersionTag()}`);
  const cachedData = existsSync(file) ? readFileSync(file) : undefined;
  const script = new Script(Module.wrap(source), { filename, cachedData });
  // By the next turn, the functions that run while the bundle loads have been compiled too.
  if (!cachedData) setImmediate(save, file, script);
  const { exports } = this;
  return script
    .runInThisContext()
    .call(exports, exports, Module.createRequire(filename), this, filename, dirname(filename));
};
