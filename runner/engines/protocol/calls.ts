// What a DDP session has asked of the server, and must ask again after a reconnect.
import { performance } from 'node:perf_hooks';
import { fromEjson } from '../../protocols/ddp/ejson.ts';
import type { DdpMessage } from '../../protocols/ddp/messages.ts';
import { DdpError } from '../../api/ddp.ts';
import { scopes } from '../../api/scope.ts';
import { formatDuration } from '../../core/format.ts';
import { rejectionInJourney, type Outstanding } from './waits.ts';

export type Request = DdpMessage & { msg: 'method' | 'sub'; id: string };

/** A method until it is answered; a subscription until it is stopped. */
export class Call {
  readonly promise: Promise<unknown>;
  /** Whether the current session has sent a method's `result`, and its `updated` or a subscription's `ready`. */
  hasResult = false;
  hasData = false;
  result: unknown;
  error: Error | undefined;
  /** While it keeps the visit waiting: when its time is up. */
  dueAt: number | undefined;
  /** The text is made at once, since the journey may change its arguments later. */
  readonly text: string;
  private resolve: ((value: unknown) => void) | undefined;
  /** The step that it belongs to. Node 24 also blames an error that nothing awaited on the scope in which it was thrown. */
  scope = scopes.getStore();

  constructor(
    readonly request: Request,
    readonly endsAtResult: boolean,
    readonly timeoutMs: number,
    private readonly outstanding: Outstanding,
  ) {
    this.text = JSON.stringify(request);
    request.params = undefined;
    this.promise = new Promise((resolve) => (this.resolve = resolve));
  }

  get title(): string {
    const { msg, method, name } = this.request;
    return msg === 'method' ? `Method "${String(method)}"` : `Subscription "${String(name)}"`;
  }

  /** Keeps the visit waiting, until `end`. Returns `dueAt`. */
  begin(): number {
    this.outstanding.add();
    return (this.dueAt = Math.ceil(performance.now() + this.timeoutMs));
  }

  takeResult({ result, error }: DdpMessage, text: string): void {
    this.hasResult = true;
    this.result = text.includes('"$') ? fromEjson(result) : result;
    this.takeError(error);
  }

  takeError(sent: unknown): void {
    if (sent === undefined || sent === null) return;
    const { error = 'unknown', reason, details } = fromEjson(sent) as Partial<DdpError>;
    const code = typeof error === 'number' || typeof error === 'string' ? error : 'unknown';
    const why = typeof reason === 'string' ? reason : undefined;
    this.error = new DdpError(`${this.title} failed: ${why ? `${why} ` : ''}[${code}]`, code, why, details);
  }

  takeTimeout(isConnected: boolean): void {
    const missing = this.request.msg === 'sub' ? 'ready' : this.hasResult ? 'updated' : 'result';
    const state = isConnected ? '' : '; there is no connection';
    this.error ??= new Error(
      `${this.title} got no "${missing}" within ${formatDuration(this.timeoutMs)}${state}`,
    );
  }

  /** Gives the journey its answer. Only the first time counts. */
  settle(): void {
    const { resolve, error, scope } = this;
    this.resolve = this.scope = undefined;
    if (error) scopes.run(scope, () => resolve?.(rejectionInJourney(error)));
    else resolve?.(this.result);
  }

  end(): void {
    if (this.dueAt === undefined) return;
    this.dueAt = undefined;
    this.outstanding.remove();
  }
}
