// Which of a file's tests the flags, the config and `only` choose.
import type { Patterns } from '../playwright-internals/loader.ts';
import { messageOf, UsageError } from '../core/errors.ts';
import type { Spec } from './spec.ts';
import { nameOf, type Declared, type TestCase } from './declarations.ts';

/** As Playwright reads `--grep`: `/…/flags`, or a pattern in which case does not matter. */
function patternOf(text: string | undefined, flag: string): RegExp | undefined {
  if (text === undefined) return undefined;
  const [, source = text, flags = 'i'] = /^\/(.*)\/([gi]*)$/.exec(text) ?? [];
  try {
    return new RegExp(source, flags);
  } catch (error) {
    throw new UsageError(`${flag}: ${messageOf(error)}`, 'put a backslash before signs such as ( and [');
  }
}

/** It holds where something is absent, so it would hold for a journey's name, which has no tags. */
function isNegative(pattern: RegExp): boolean {
  return /\(\?<?!|\[\^/.test(pattern.source);
}

/** A pattern is tried on the text that Playwright would try it on, and a flag's also on the journey's name. */
export function matching(tests: TestCase[], { project, options, title }: Spec): TestCase[] {
  const { name, grep, grepInvert } = project.resolved.project;
  const { tags } = project.config.resolved.config;
  const flag = patternOf(options.grep, '--grep');
  const invertFlag = patternOf(options.grepInvert, '--grep-invert');
  return tests.filter((test) => {
    const parts = [...test.groups, test].flatMap((one) => [one.title, ...one.tags]);
    const text = [name, title, ...tags, ...parts.filter(Boolean)].join(' ');
    const matches = (patterns: Patterns): boolean =>
      [patterns].flat().some((pattern) => text.search(pattern) >= 0);
    const matchesFlag = (pattern: RegExp): boolean =>
      matches(pattern) || (!isNegative(pattern) && nameOf(test).search(pattern) >= 0);
    const isWanted = matches(grep) && (!flag || matchesFlag(flag));
    const isLeftOut = (grepInvert && matches(grepInvert)) || (invertFlag && matchesFlag(invertFlag));
    return isWanted && !isLeftOut;
  });
}

/** Those marked `only`. Within a group that is, a further mark narrows the choice again. */
export function focused(tests: TestCase[]): TestCase[] {
  const marks = (test: TestCase): Declared[] => [...test.groups, test].filter(({ isOnly }) => isOnly);
  const narrowed = new Set(tests.flatMap((test) => marks(test).slice(0, -1)));
  return tests.filter((test) => {
    const innermost = marks(test).at(-1);
    return innermost && !narrowed.has(innermost);
  });
}
