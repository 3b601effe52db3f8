// What a DDP session has asked of the server, and must ask again after a reconnect.
import { fromEjson } from '../../ddp/ejson.ts';
import type { Message } from '../../ddp/framing.ts';
import { DdpError } from '../../journey/ddp.ts';
import { formatDuration } from '../../outputs/format.ts';
import { rethrowInJourney, type Outstanding } from './waits.ts';

export type Request = Message & { msg: 'method' | 'sub'; id: string };

/** A method until it is answered; a subscription until it is stopped. */
export class Call {
  readonly promise: Promise<unknown>;
  /** Whether the current session has sent a method's `result`, and its `updated` or a subscription's `ready`. */
  hasResult = false;
  hasData = false;
  result: unknown;
  error: Error | undefined;
  /** The text is made at once, since the journey may change its arguments later. */
  readonly text: string;
  private resolve: ((value: unknown) => void) | undefined;
  private reject: ((error: Error) => void) | undefined;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    readonly request: Request,
    readonly endsAtResult: boolean,
    private readonly outstanding: Outstanding,
  ) {
    this.text = JSON.stringify(request);
    request.params = undefined;
    this.promise = new Promise((resolve, reject) => {
      this.resolve = resolve;
      this.reject = reject;
    }).catch(rethrowInJourney);
  }

  get title(): string {
    const { msg, method, name } = this.request;
    return msg === 'method' ? `Method "${String(method)}"` : `Subscription "${String(name)}"`;
  }

  /** Keeps the visit waiting, until `end`. */
  begin(timeoutMs: number, expire: (call: Call, timeoutMs: number) => void): void {
    this.timer = setTimeout(expire, timeoutMs, this, timeoutMs);
    this.outstanding.add();
  }

  takeResult({ result, error }: Message, text: string): void {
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

  takeTimeout(timeoutMs: number, isConnected: boolean): void {
    const missing = this.request.msg === 'sub' ? 'ready' : this.hasResult ? 'updated' : 'result';
    const state = isConnected ? '' : '; there is no connection';
    this.error ??= new Error(`${this.title} got no "${missing}" within ${formatDuration(timeoutMs)}${state}`);
  }

  /** Gives the journey its answer. Only the first time counts. */
  settle(): void {
    if (this.error) this.reject?.(this.error);
    else this.resolve?.(this.result);
    this.resolve = this.reject = undefined;
  }

  end(): void {
    if (!this.timer) return;
    clearTimeout(this.timer);
    this.timer = undefined;
    this.outstanding.remove();
  }
}
