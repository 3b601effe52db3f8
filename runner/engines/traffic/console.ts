import type { Meter } from '../../core/meter.ts';
import { MAX_NAMES, OVERFLOW } from '../../metrics/names.ts';
import { foldIds } from '../../protocols/http/routes.ts';
import type { ResponseBodies } from './bodies.ts';
import type { CdpEvent } from '../pages/cdp-events.ts';
import { now } from '../../core/clock.ts';

const MAX_LENGTH = 1000;

function text({ value, description }: { value?: unknown; description?: string }): string {
  return (description ?? (typeof value === 'string' ? value : String(JSON.stringify(value)))).slice(
    0,
    MAX_LENGTH,
  );
}

/** Undefined unless the event is an uncaught error, or a call of `console.error`. */
export function errorTextOf({ method, params }: CdpEvent): string | undefined {
  if (method === 'Runtime.consoleAPICalled' && params.type === 'error')
    return params.args.map(text).join(' ');
  if (method !== 'Runtime.exceptionThrown') return undefined;
  const { exception, text: summary } = params.exceptionDetails;
  return exception ? text(exception) : summary;
}

/** Counts one visit's uncaught errors and `console.error` calls, by their first line. */
export class ErrorObserver {
  /** Resolves when all errors so far are counted. */
  counted: Promise<unknown> = Promise.resolve();
  private readonly kinds = new Set<string>();
  /** A cache of scrubbed lines: scrubbing is costly, and a page may log thousands. */
  private readonly names = new Map<string, string>();

  constructor(
    private readonly meter: Meter,
    private readonly bodies: ResponseBodies,
  ) {}

  event(event: CdpEvent): void {
    const message = errorTextOf(event);
    if (message !== undefined)
      this.add(event.method === 'Runtime.exceptionThrown' ? 'page' : 'console', message);
  }

  private add(kind: 'page' | 'console', message: string): void {
    const { meter } = this;
    meter.note({ kind: 'console', at: now(), text: message });
    if (!this.kinds.has(kind)) meter.count(`${kind}.errors.visits`);
    this.kinds.add(kind);
    this.counted = this.bodies
      .reportValues()
      .then(() =>
        meter.count(`${kind}.errors`, { name: this.nameOf(kind, message.split('\n', 1)[0] ?? '') }),
      );
  }

  private nameOf(kind: string, line: string): string {
    const key = `${kind} ${foldIds(line)}`;
    if (!this.names.has(key) && this.names.size < 2 * MAX_NAMES)
      this.names.set(key, this.meter.name(`${kind} errors`, line));
    return this.names.get(key) ?? OVERFLOW;
  }
}
