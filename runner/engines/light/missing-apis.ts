// Tells an error for want of a web API that Chromium has, and Lightpanda lacks, from an error of the app's own.
import { readFileSync } from 'node:fs';

/** scripts/missing-apis.js writes the file. */
const listed = JSON.parse(readFileSync(new URL('missing-apis.json', import.meta.url), 'utf8')) as {
  globals: string;
  methods: string;
};
const GLOBALS = new Set(listed.globals.split(' '));
const METHODS = new Set(listed.methods.split(' '));

/** The name of the API, if the error's text is about one. */
export function missingApiIn(text: string): string | undefined {
  const [, undefinedName = ''] = /(\w+) is not (?:defined|a constructor|a function)/.exec(text) ?? [];
  if (GLOBALS.has(undefinedName)) return undefinedName;
  // As in `new (window.AudioContext || window.webkitAudioContext)()`.
  const [, choice] = /\(window\.(\w+) \|\| [\w.]+\) is not a constructor/.exec(text) ?? [];
  if (choice && GLOBALS.has(choice)) return choice;
  const [, called, read] =
    /(\w+) is not a function|of (?:undefined|null) \(reading '(\w+)'\)/.exec(text) ?? [];
  const method = called ?? read ?? '';
  // A name of one word, such as `connect`, is as likely to be the app's.
  return METHODS.has(method) && /[A-Z]/.test(method) ? method : undefined;
}
