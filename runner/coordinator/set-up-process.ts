// Starts and stops the process in which Playwright's own runner sets a project up, and later tears it down.
import { fork, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { stripVTControlCharacters } from 'node:util';
import { ownGroup } from '../core/own-group.ts';
import { valueWithin } from '../core/clock.ts';
import { UsageError } from '../core/errors.ts';
import { stripControls } from '../outputs/text.ts';
import {
  ORDER_VARIABLE,
  type FromSetUp,
  type SetUpOrder,
  type ToSetUp,
} from '../playwright-internals/set-up/messages.ts';
import { killGroup, killGroupOf } from './local-worker.ts';

const TEARDOWN_MS = 300_000;
const EXIT_MS = 2000;
const KEPT_OUTPUT = 2000;
const STACK_FRAME = /(^|\s)at .*:\d+:\d+\)?( \{)?$/;
const FOLDER = new URL('../playwright-internals/set-up/', import.meta.url);

type Ready = Extract<FromSetUp, { type: 'ready' }>;

function linesOf(text: string): string[] {
  return stripVTControlCharacters(text)
    .split('\n')
    .map(stripControls)
    .filter((line) => line.trim() !== '');
}

export class SetUpProcess {
  private readonly child: ChildProcess;
  private readonly ended: Promise<unknown>;
  private readonly errors: string[] = [];
  private output = '';
  private isUp = false;
  private tearingDown: Promise<string | undefined> | undefined;
  /** Rejects if the set-up fails. */
  readonly ready: Promise<Ready>;

  constructor(order: SetUpOrder) {
    const child = fork(fileURLToPath(new URL('main.js', FOLDER)), {
      // In a group of its own, so that Ctrl-C does not end the app before the load has stopped.
      ...ownGroup(),
      execArgv: ['--import', new URL('preload.js', FOLDER).href],
      env: { ...process.env, [ORDER_VARIABLE]: JSON.stringify(order) },
      stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
    });
    this.child = child;
    const keep = (text: string): void => {
      this.output = (this.output + text).slice(-KEPT_OUTPUT);
    };
    for (const stream of [child.stdout, child.stderr]) stream?.setEncoding('utf8').on('data', keep);
    // The channel closes after its last message, and a server that outlives the process may hold the streams open.
    this.ended = Promise.all([once(child, 'exit'), once(child, 'disconnect')])
      .catch((error: Error) => this.errors.push(error.message))
      .finally(() => [child.stdout, child.stderr].forEach((stream) => stream?.destroy()));
    const children = new Set<number>();
    child.once('exit', (_, signal) => signal && children.forEach((pid) => killGroup(pid)));
    this.ready = new Promise((resolve, reject) => {
      child.on('message', (message: FromSetUp) => {
        if (message.type === 'ready') resolve(message);
        else if (message.type === 'error') this.errors.push(message.message);
        else if (message.type === 'output') keep(message.text);
        else if (message.isRunning) children.add(message.pid);
        else children.delete(message.pid);
      });
      void this.ended.then(() => {
        const printed = linesOf(this.output)
          .filter((line) => !STACK_FRAME.test(line))
          .slice(-12)
          .join('\n');
        this.tearingDown ??= Promise.resolve(
          this.isUp ? `Playwright's set-up ended during the load: ${this.failure}` : undefined,
        );
        reject(
          new UsageError(
            `Playwright's set-up failed: ${this.failure}`,
            printed ? `it printed:\n${printed}` : 'no load was sent',
          ),
        );
      });
    });
    this.ready.then(
      () => (this.isUp = true),
      () => undefined,
    );
  }

  /** Resolves to what went wrong, if anything. Aborting `force` ends the wait. Calling it again runs nothing again. */
  tearDown(force: AbortSignal | undefined): Promise<string | undefined> {
    return (this.tearingDown ??= this.stop(force));
  }

  private get failure(): string {
    return linesOf(this.errors[0] ?? 'it gave no reason')
      .slice(0, 6)
      .join(' ')
      .replace(/\s+/g, ' ');
  }

  private send(message: ToSetUp): void {
    if (this.child.connected) this.child.send(message, () => undefined);
  }

  private async stop(force: AbortSignal | undefined): Promise<string | undefined> {
    const { child, isUp } = this;
    const forced = force?.aborted
      ? Promise.resolve()
      : new Promise((resolve) => force?.addEventListener('abort', resolve));
    this.send('stop');
    const hasEnded = await valueWithin(
      TEARDOWN_MS,
      Promise.race([this.ended.then(() => true), forced.then(() => false)]),
    );
    if (hasEnded)
      return child.exitCode === 0 || !isUp ? undefined : `Playwright's teardown failed: ${this.failure}`;
    this.send('exit');
    await valueWithin(EXIT_MS, this.ended);
    killGroupOf(child);
    return "Playwright's teardown did not finish";
  }
}
