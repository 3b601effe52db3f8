// How the code of one visit wants Playwright to behave. Playwright keeps such settings for a whole process.
import { basename, join } from 'node:path';
import type { BrowserContext } from 'playwright';
import type { Step } from './journey.ts';
import type { ExpectHost, ExpectSettings, SnapshotKind } from '../playwright-internals/test-runner.ts';
import { scopes } from './scope.ts';

/** A call of Playwright's API by the visit's code. */
export interface PlaywrightCall {
  kind: 'input' | 'navigation' | 'request' | 'other';
  /** The class of the object that was called, in Playwright's protocol. */
  type: string;
  method: string;
  params: Record<string, unknown>;
  /** The browser context that the object is in. */
  context(): BrowserContext | undefined;
  /** Waits, as a call of its own, for the element that an input is aimed at. */
  awaitElement(state: 'visible' | 'attached'): Promise<unknown>;
}

const LONGEST_TIMER_MS = 2e9;

export function currentSettings(): PlaywrightSettings | undefined {
  return scopes.getStore()?.visit.playwrightSettings;
}

export class PlaywrightSettings {
  /** Failures of `expect.soft`. The visit goes on after these, and fails at its end. */
  readonly softErrors: unknown[] = [];
  /** False for a journey. */
  isForTest = false;
  expect: ExpectSettings = {};
  /** What `getByTestId` matches, if not Playwright's default. */
  testIdAttribute: string | undefined;
  /** Runs in place of each call, and decides when to `send` it. */
  interceptCall: ((call: PlaywrightCall, send: () => Promise<unknown>) => Promise<unknown>) | undefined;
  /** Set for a test: keeps a wait for another visit out of the steps that are made of its actions. */
  waitBesideSteps: (<Value>(wait: () => Value | Promise<Value>) => Promise<Value>) | undefined;
  /** Set for a test: where its snapshots are, and where those that differ are written. */
  testFiles:
    | {
        outputDir: string;
        snapshot(kind: SnapshotKind, name?: string | string[], extension?: string): string;
      }
    | undefined;
  /** Called before a browser context opens or closes. */
  onChangeOfContext: (() => void) | undefined;
  /** False once the journey has returned. A soft error is then thrown at once, since nothing would throw it later. */
  acceptsSoftErrors = true;
  expectHost = this.newExpectHost();
  private readonly softErrorsByStep = new WeakMap<object, unknown>();

  constructor(private readonly plainStep: Step) {}

  /** `expect.poll` and `toPass` give up when the host is no longer the one that they began with. */
  stopPolling(): void {
    this.expectHost = this.newExpectHost();
  }

  private newExpectHost(): ExpectHost {
    const complete = (result: { softError?: unknown }): void => {
      if ('softError' in result) this.failSoftly(result.softError);
    };
    return {
      _addStep: () => ({ complete }),
      _deadline: () => ({ deadline: performance.now() + LONGEST_TIMER_MS, timeout: 0 }),
      _resolveSnapshotPaths: (kind, name, _, extension) => {
        if (!this.testFiles)
          throw new Error('Only a Playwright test has snapshots to compare with, and not a journey');
        const absoluteSnapshotPath = this.testFiles.snapshot(kind, name, extension);
        return { absoluteSnapshotPath, relativeOutputPath: basename(absoluteSnapshotPath) };
      },
      _getOutputPath: (path) => join(this.testFiles?.outputDir ?? '', path),
    };
  }

  private failSoftly(error: unknown): void {
    if (!this.acceptsSoftErrors) throw error;
    this.softErrors.push(error);
    for (const step of scopes.getStore()?.steps ?? []) {
      if (!this.softErrorsByStep.has(step)) this.softErrorsByStep.set(step, error);
    }
  }

  throwSoftError(): void {
    if (this.softErrors.length > 0) throw this.softErrors[0];
  }

  /** A step with a soft error in it counts as failed, but returns as usual. */
  readonly step: Step = async (name, body, options) => {
    if (typeof body !== 'function') return this.plainStep(name, body, options);
    let returned: { value: Awaited<ReturnType<typeof body>> } | undefined;
    const checked = async (): Promise<Awaited<ReturnType<typeof body>>> => {
      const step = scopes.getStore()?.steps.at(-1);
      returned = { value: await body() };
      if (step && this.softErrorsByStep.has(step)) throw this.softErrorsByStep.get(step);
      return returned.value;
    };
    try {
      return await this.plainStep(name, checked, options);
    } catch (error) {
      if (returned) return returned.value;
      throw error;
    }
  };
}
