// Playwright's in-page script, cut down to the selector engine and the checks that light users need. Every page parses
// it anew, so its size is a good part of a visit's cost.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { runInNewContext } from 'node:vm';
import { build } from 'vite';

const NOTICE =
  '/*! From Playwright, changed. Copyright (c) Microsoft Corporation. Licensed under the Apache License, Version 2.0. */';
/** The methods that the agent calls. Those that they call in turn are kept too. */
const USED =
  'constructor querySelectorAll elementState expectSingleElement expectArray retarget fill focusNode blurNode ' +
  'selectOptions dispatchEvent previewNode';
/** What would keep unused parts alive. The agent has its own error for a locator with several elements. */
const UNUSED = [
  /^ {4}this\.utils = \{[^]*?^ {4}\};$/m,
  /^ {4}this\.utils\.builtins = .*$/m,
  /^ {2}strictModeViolationError\([^]*?^ {2}\}$/m,
  /^ {2}checkDeprecatedSelectorUsage\([^]*?^ {2}\}$/m,
  /^ {4}this\.consoleApi = .*$/m,
  /^ {4}this\._setupGlobalListenersRemovalDetection\(\);\s+this\._setupHitTargetInterceptors\(\);$/m,
  /^ {4}this\._engines\.set\("aria-template".*$/m,
  /^ {6}if \(expression === "to\.match\.aria"\) \{[^]*?^ {6}\}$/m,
];
/** Where it decides whether an element is visible. With no layout, the function `hasBox` around the script does. */
const MEASURES_BOX =
  /const rect = element\.getBoundingClientRect\(\);\s+return \{ cursor, visible: rect\.width > 0 && rect\.height > 0/;
const EXPORTS = /^var injectedScript_exports = [^]*?^module\.exports = .*$/m;
const CLASS = /^var InjectedScript = class \{$[^]*?^\};$/m;
const METHOD = /^ {2}(?:async )?(\w+)\(.*\{$[^]*?^ {2}\}$/gm;

/**
 * @param {string} source
 * @param {RegExp} pattern
 * @param {(found: string) => string} change
 * @returns {string}
 */
function edit(source, pattern, change) {
  if (!pattern.test(source)) throw new Error(`Playwright's in-page script no longer has ${pattern}`);
  return source.replace(pattern, change);
}

/**
 * @param {string} whole
 * @returns {string}
 */
function withoutUnusedMethods(whole) {
  const source = UNUSED.reduce((rest, pattern) => edit(rest, pattern, () => ''), whole);
  const methods = new Map([...source.matchAll(METHOD)].map(([text, name]) => [name, text]));
  const kept = new Set(USED.split(' '));
  for (const name of kept)
    for (const [, called = ''] of methods.get(name)?.matchAll(/this\.(\w+)/g) ?? []) kept.add(called);
  return source.replace(METHOD, (text, /** @type {string} */ name) => (kept.has(name) ? text : ''));
}

/**
 * A script that declares `injected.InjectedScript`.
 * @returns {Promise<string>}
 */
export async function injectedScript() {
  const bundle = readFileSync(
    createRequire(import.meta.url).resolve('playwright-core/lib/coreBundle'),
    'utf8',
  );
  const [, literal] = /injectedScriptSource\.ts"\(\) \{\s+"use strict";\s+\w+ = ('.*');\n/.exec(bundle) ?? [];
  if (!literal) throw new Error("Playwright's in-page script was not found in its bundle");
  const trimmed = edit(String(runInNewContext(literal)), CLASS, withoutUnusedMethods);
  const source = edit(trimmed, MEASURES_BOX, () => 'return { cursor, visible: hasBox(element)');
  const id = 'injected-script.js';
  const built = await build({
    configFile: false,
    logLevel: 'warn',
    plugins: [
      {
        name: id,
        enforce: 'pre',
        resolveId: () => id,
        load: () => `${edit(source, EXPORTS, () => '')}\nexport { InjectedScript };`,
      },
    ],
    build: { write: false, lib: { entry: id, name: 'injected', formats: ['iife'] } },
  });
  const [{ output }] = /** @type {[{ output: [{ code: string }] }]} */ (/** @type {unknown} */ (built));
  return `${NOTICE}\n${output[0].code}`;
}
