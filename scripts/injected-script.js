// Playwright's in-page script, which has its selector engine and its checks, for light users.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { runInNewContext } from 'node:vm';
import { minify } from 'vite';

const NOTICE =
  '/*! From Playwright, changed. Copyright (c) Microsoft Corporation. Licensed under the Apache License, Version 2.0. */';
/** Where it decides whether an element is visible. With no layout, the function `hasBox` around the script does. */
const MEASURES_BOX =
  /const rect = element\.getBoundingClientRect\(\);\s+return \{ cursor, visible: rect\.width > 0 && rect\.height > 0/;

/** @returns {Promise<string>} */
export async function injectedScript() {
  const bundle = readFileSync(
    createRequire(import.meta.url).resolve('playwright-core/lib/coreBundle'),
    'utf8',
  );
  const [, literal] = /injectedScriptSource\.ts"\(\) \{\s+"use strict";\s+\w+ = ('.*');\n/.exec(bundle) ?? [];
  if (!literal) throw new Error("Playwright's in-page script was not found in its bundle");
  const source = String(runInNewContext(literal));
  if (!MEASURES_BOX.test(source))
    throw new Error("Playwright's in-page script no longer measures a box as it did");
  const changed = source.replace(MEASURES_BOX, 'return { cursor, visible: hasBox(element)');
  const { code } = await minify('injected.js', changed, { module: true });
  return `${NOTICE}\n${code}`;
}
