// Where a test's snapshots are, by the rules that Playwright documents for `snapshotPathTemplate`. None is ever written.
import { basename, dirname, extname, join, parse, relative, resolve } from 'node:path';
import { asFileName, type SnapshotKind } from '../playwright-internals/test-runner.ts';
import type { Spec } from './spec.ts';

const FOLDER = '{snapshotDir}/{testFileDir}/{testFileName}-snapshots';
const ARIA_EXTENSION = '.aria.yml';

export class SnapshotPaths {
  /** `testInfo.snapshotSuffix`, which a test may change. */
  suffix: string = process.platform;
  /** How many snapshots without a name the test has taken. ARIA snapshots are counted apart. */
  private readonly unnamed = { aria: 0, other: 0 };

  /** `titles` are those of the test and its groups. */
  constructor(
    private readonly spec: Spec,
    private readonly titles: string[],
  ) {}

  /** With `isTaken`, the next snapshot without a name gets the next number. */
  pathOf(
    kind: SnapshotKind,
    name: string | string[] | undefined,
    isTaken: boolean,
    givenExtension?: string,
  ): string {
    const { expect, resolved, config } = this.spec.project;
    const { testDir, snapshotDir, name: projectName } = resolved.project;
    const testFilePath = relative(testDir, this.spec.path);
    const file = parse(testFilePath);
    const tokens: Record<string, string> = {
      ...(name ? this.named(kind, name) : this.numbered(kind, isTaken, givenExtension)),
      testDir,
      snapshotDir,
      testFilePath,
      testFileDir: file.dir,
      testFileName: file.base,
      testFileBaseName: file.name,
      testName: asFileName(this.titles.join(' '), true),
      projectName: asFileName(projectName, false),
      platform: process.platform,
      snapshotSuffix: this.suffix,
    };
    const ofMatcher = {
      aria: expect.toMatchAriaSnapshot,
      screenshot: expect.toHaveScreenshot,
      snapshot: undefined,
    }[kind];
    const usual = `${FOLDER}/{arg}${kind === 'aria' ? '' : '{-projectName}{-snapshotSuffix}'}{ext}`;
    const template = ofMatcher?.pathTemplate || resolved.snapshotPathTemplate || usual;
    const pattern = new RegExp(`\\{(.?)(${Object.keys(tokens).join('|')})\\}`, 'g');
    // The sign before a token is left out with an empty value.
    const path = template.replace(pattern, (_, sign: string, token: string) =>
      tokens[token] ? sign + tokens[token] : '',
    );
    return resolve(config.resolved.configDir, path);
  }

  private named(kind: SnapshotKind, name: string | string[]): { arg: string; ext: string } {
    const path = Array.isArray(name) ? join(...name) : name;
    const ext = kind === 'aria' && path.endsWith(ARIA_EXTENSION) ? ARIA_EXTENSION : extname(path);
    const stem = path.slice(0, path.length - ext.length);
    return { arg: Array.isArray(name) ? join(dirname(stem), basename(stem)) : asFileName(stem, false), ext };
  }

  private numbered(
    kind: SnapshotKind,
    isTaken: boolean,
    given: string | undefined,
  ): { arg: string; ext: string } {
    const counter = kind === 'aria' ? 'aria' : 'other';
    const number = this.unnamed[counter] + 1;
    if (isTaken) this.unnamed[counter] = number;
    const imageType = this.spec.project.expect.toHaveScreenshot?.type ?? 'png';
    const ext = given ?? { aria: ARIA_EXTENSION, screenshot: `.${imageType}`, snapshot: '.txt' }[kind];
    return { arg: asFileName([...this.titles, number].join(' '), true), ext };
  }
}
