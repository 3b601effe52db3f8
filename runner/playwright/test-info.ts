// The `testInfo` and the step info that a test's functions are given.
import { mkdirSync } from 'node:fs';
import { access } from 'node:fs/promises';
import { isAbsolute, join, relative, resolve } from 'node:path';
import type { TestInfo, TestInfoError, TestStepInfo } from '@playwright/test';
import { locationOf } from '../core/failure.ts';
import type { Skip } from '../api/scope.ts';
import type { SnapshotKind } from '../playwright-internals/test-runner.ts';
import { SnapshotPaths } from './snapshots.ts';
import { messageOf } from '../core/errors.ts';
import type { TestRun } from './test-run.ts';
import { annotationsOf, titlesOf, type ModifierKind, type TestCase } from './declarations.ts';

/** Reads the arguments of `skip()`, `skip('why')` or `skip(condition, 'why')`. Undefined if the condition is false. */
export function applies(args: unknown[]): { description?: string } | undefined {
  if (args.length > 0 && !args[0]) return undefined;
  return { description: args.findLast((arg) => typeof arg === 'string') };
}

function toInfoError(thrown: unknown): TestInfoError {
  return thrown instanceof Error
    ? { message: thrown.message, stack: thrown.stack }
    : { value: messageOf(thrown) };
}

/** The `workerInfo` that a worker fixture is given. */
export function workerInfoOf({ spec, host, userIndex: index }: TestRun): object {
  const outputDir = join(host.tempDir, 'test-results');
  return { workerIndex: index, parallelIndex: index, ...spec.project.describe(host.runOptions, outputDir) };
}

export function createTestInfo(run: TestRun, test: TestCase): TestInfo {
  const { spec, host, outputDir } = run;
  const modifier =
    (type: ModifierKind) =>
    (...args: unknown[]): void =>
      run.modify(type, args);
  const began = performance.now();
  const { project } = spec.project.resolved;
  const { config } = spec.project.config.resolved;
  const snapshots = new SnapshotPaths(spec, titlesOf(test));
  host.settings.testFiles = {
    outputDir,
    snapshot: (kind, name, extension) => snapshots.pathOf(kind, name, true, extension),
  };
  const info = {
    ...workerInfoOf(run),
    title: test.title,
    titlePath: [spec.title, ...titlesOf(test)],
    testId: `${spec.title} ${titlesOf(test).join(' ')}`.replace(/\W+/g, '-'),
    tags: [
      ...config.tags,
      ...[...test.groups, test].flatMap(({ title, tags }) => [...(title.match(/@\S+/g) ?? []), ...tags]),
    ],
    file: spec.path,
    get line(): number {
      return Number(locationOf(test.declaredAt)?.split(':').at(-1) ?? 0);
    },
    column: 1,
    fn: test.body,
    retry: 0,
    repeatEachIndex: 0,
    get expectedStatus(): TestInfo['expectedStatus'] {
      return run.skipped === undefined ? 'passed' : 'skipped';
    },
    set expectedStatus(status) {
      if (status !== 'passed') run.skipped ??= `testInfo.expectedStatus = '${status}'`;
    },
    annotations: annotationsOf(test),
    attachments: [] as TestInfo['attachments'],
    outputDir,
    snapshotDir: join(project.snapshotDir, `${relative(project.testDir, spec.path)}-snapshots`),
    get snapshotSuffix(): string {
      return snapshots.suffix;
    },
    set snapshotSuffix(suffix) {
      snapshots.suffix = suffix;
    },
    get duration(): number {
      return Math.round(performance.now() - began);
    },
    get timeout(): number {
      return run.timeoutMs || host.plan.visitTimeoutMs;
    },
    get errors(): TestInfoError[] {
      return run.errors.map(toInfoError);
    },
    get error(): TestInfoError | undefined {
      return this.errors[0];
    },
    get status(): TestInfo['status'] {
      return run.status;
    },
    /** A failure cannot be taken back. */
    set status(status) {
      if (status === 'skipped') run.skipped ??= "testInfo.status = 'skipped'";
      else if (status !== 'passed') run.errors.push(new Error(`testInfo.status was set to "${status}"`));
    },
    skip: modifier('skip'),
    fixme: modifier('fixme'),
    fail: modifier('fail'),
    slow: modifier('slow'),
    setTimeout(ms: number): void {
      run.timeoutMs = ms;
    },
    outputPath(...segments: string[]): string {
      const path = resolve(outputDir, ...segments);
      const inside = relative(outputDir, path);
      if (inside.startsWith('..') || isAbsolute(inside))
        throw new Error('outputPath() must stay inside the output folder of the test');
      mkdirSync(outputDir, { recursive: true });
      return path;
    },
    snapshotPath(...args: (string | { kind?: SnapshotKind })[]): string {
      const segments = args.filter((arg) => typeof arg === 'string');
      const { kind = 'snapshot' } = args.find((arg) => typeof arg === 'object') ?? {};
      return snapshots.pathOf(kind, segments.length > 1 ? segments : segments[0], false);
    },
    attach: async (name: string, { body, path, contentType }: Parameters<TestInfo['attach']>[1] = {}) => {
      if (body !== undefined && path !== undefined)
        throw new Error('attach() takes a body or a path, not both');
      if (path !== undefined) await access(path);
      info.attachments.push({
        name,
        contentType: contentType ?? (typeof body === 'string' ? 'text/plain' : 'application/octet-stream'),
        ...(path === undefined ? { body: Buffer.from(body ?? '') } : { path }),
      });
    },
  };
  return info as unknown as TestInfo;
}

export function createStepInfo(info: TestInfo | undefined, title: string, skip: Skip): TestStepInfo {
  return {
    titlePath: [...(info?.titlePath ?? []), title],
    annotations: [],
    attach: async (name, options) => info?.attach(name, options),
    skip(...args: unknown[]) {
      if (applies(args)) throw skip;
    },
  };
}
