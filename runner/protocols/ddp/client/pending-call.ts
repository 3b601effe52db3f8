import { performance } from 'node:perf_hooks';
import { DdpError } from '../../../api/ddp.ts';
import { scopes } from '../../../api/scope.ts';
import { now } from '../../../core/clock.ts';
import { formatDuration } from '../../../core/format.ts';
import { rejectionInJourney, type PendingCount } from '../../common/client-helpers.ts';
import { fromEjson } from '../ejson.ts';
import type { DdpMessage } from '../messages.ts';

export type CallMessage = DdpMessage & { msg: 'method' | 'sub'; id: string };

/**
 * The journey's side of a call: its promise, its timeout, and the message to repeat after a reconnect.
 * A method is kept until it is answered, and a subscription until it is stopped.
 */
export class PendingCall {
  readonly promise: Promise<unknown>;
  /** Whether a method has had its `result`. */
  hasResult = false;
  /** Whether a subscription has had its `ready` in the current session. */
  isReady = false;
  result: unknown;
  error: Error | undefined;
  /** When its timeout ends, by `performance.now()`. Undefined once the visit no longer waits for it. */
  dueAt: number | undefined;
  /** Made at once, since the journey may change the call's arguments later. */
  readonly text: string;
  private resolve: ((value: unknown) => void) | undefined;
  /** The step that it belongs to. Node 24 also blames an error that nothing awaited on the scope in which it was thrown. */
  scope = scopes.getStore();

  constructor(
    readonly message: CallMessage,
    readonly settlesAtResult: boolean,
    readonly timeoutMs: number,
    private readonly pending: PendingCount,
  ) {
    this.text = JSON.stringify(message);
    message.params = undefined;
    this.promise = new Promise((resolve) => {
      this.resolve = resolve;
    });
  }

  private get title(): string {
    const { msg, method, name } = this.message;
    return msg === 'method' ? `Method "${String(method)}"` : `Subscription "${String(name)}"`;
  }

  /** Makes the visit wait for it, until `endWait`. Returns `dueAt`. */
  beginWait(): number {
    this.pending.add();
    this.dueAt = Math.ceil(performance.now() + this.timeoutMs);
    return this.dueAt;
  }

  setResult({ result, error }: DdpMessage, text: string): void {
    this.hasResult = true;
    // Only a text with a `$` key can hold an EJSON type.
    this.result = text.includes('"$') ? fromEjson(result) : result;
    this.setError(error);
  }

  /** `sent` is the `error` field of the server's answer. */
  setError(sent: unknown): void {
    if (sent === undefined || sent === null || this.error) return;
    const { error = 'unknown', reason, details } = fromEjson(sent) as Partial<DdpError>;
    const code = typeof error === 'number' || typeof error === 'string' ? error : 'unknown';
    const why = typeof reason === 'string' ? reason : undefined;
    this.error = new DdpError(`${this.title} failed: ${why ? `${why} ` : ''}[${code}]`, code, why, details);
  }

  setTimedOut(isConnected: boolean): void {
    const missingOfMethod = this.hasResult ? 'updated' : 'result';
    const missing = this.message.msg === 'sub' ? 'ready' : missingOfMethod;
    const state = isConnected ? '' : '; there is no connection';
    this.error ??= new Error(
      `${this.title} got no "${missing}" within ${formatDuration(this.timeoutMs)}${state}`,
    );
  }

  /** Gives the journey the result or the error. Only the first time counts. */
  settle(): void {
    const { resolve, error, scope } = this;
    this.resolve = undefined;
    this.scope = undefined;
    if (this.message.msg === 'sub') scope?.visit.meter?.joined(now());
    if (error) scopes.run(scope, () => resolve?.(rejectionInJourney(error)));
    else resolve?.(this.result);
  }

  endWait(): void {
    if (this.dueAt === undefined) return;
    this.dueAt = undefined;
    this.pending.remove();
  }
}
