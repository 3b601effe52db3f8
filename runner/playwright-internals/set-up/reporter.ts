// Tells the coordinator how the set-up goes.
import { relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Reporter, TestCase, TestError, TestResult, TestStep } from '@playwright/test/reporter';
import { LOAD_PROJECT, type FromSetUp } from './messages.ts';

/** What Playwright's runner sets for its own workers. */
const OF_THE_RUNNER =
  /^(TEST_(WORKER|PARALLEL)_INDEX|FORCE_COLOR|DEBUG_COLORS|PW(TEST)?_\w+|BUSLOAD_SET_UP)$/;

/** An error of Playwright's own seems to come from this folder. */
const HERE = fileURLToPath(new URL('.', import.meta.url));

export const state = { isLoading: false };

export function report(message: FromSetUp): void {
  if (process.connected) process.send?.(message);
}

function describe({ message, value, location }: TestError): string {
  const place =
    location && !location.file.startsWith(HERE)
      ? ` (${relative(process.cwd(), location.file)}:${location.line})`
      : '';
  return `${message ?? value}${place}`;
}

export default class SetUpReporter implements Reporter {
  /** A reporter is made after the config has loaded, and before anything is set up. */
  private readonly before = { ...process.env };

  printsToStdio(): boolean {
    return true;
  }

  onStepBegin(test: TestCase, _: TestResult, step: TestStep): void {
    if (test.parent.project()?.name !== LOAD_PROJECT || step.category !== 'test.step') return;
    state.isLoading = true;
    const all = Object.entries(JSON.parse(step.title) as Record<string, string>);
    const env = Object.fromEntries(all.filter(([name]) => !OF_THE_RUNNER.test(name)));
    report({
      type: 'ready',
      env,
      produced: Object.keys(env).filter((name) => env[name] !== this.before[name]),
    });
  }

  onTestEnd(test: TestCase, { error, retry, status }: TestResult): void {
    if (test.ok() || (retry < test.retries && status !== 'interrupted')) return;
    const project = test.parent.project()?.name;
    report({
      type: 'error',
      message: `"${test.title}" of the project "${project}": ${error ? describe(error) : status}`,
    });
  }

  onError(error: TestError): void {
    report({ type: 'error', message: describe(error) });
  }

  onStdOut(chunk: string | Buffer): void {
    report({ type: 'output', text: String(chunk) });
  }

  onStdErr(chunk: string | Buffer): void {
    this.onStdOut(chunk);
  }
}
