import type { Meter } from '../../metrics/meter.ts';
import type { CdpEvent } from './cdp-events.ts';
import { now } from '../../journey/clock.ts';

const MAX_LENGTH = 1000;

function text({ value, description }: { value?: unknown; description?: string }): string {
  return (description ?? (typeof value === 'string' ? value : String(JSON.stringify(value)))).slice(
    0,
    MAX_LENGTH,
  );
}

/** Counts one visit's uncaught errors and `console.error` calls, by their first line. */
export function observeErrors(meter: Meter): (event: CdpEvent) => void {
  const counted = new Set<string>();
  const count = (kind: 'page' | 'console', message: string): void => {
    meter.count(`${kind}.errors`, {
      name: meter.name(`${kind} errors`, message.split('\n', 1)[0] ?? ''),
    });
    meter.note({ kind: 'console', at: now(), text: message });
    if (!counted.has(kind)) meter.count(`${kind}.errors.visits`);
    counted.add(kind);
  };
  return ({ method, params }) => {
    if (method === 'Runtime.consoleAPICalled' && params.type === 'error') {
      count('console', params.args.map(text).join(' '));
    } else if (method === 'Runtime.exceptionThrown') {
      const { exception, text: summary } = params.exceptionDetails;
      count('page', exception ? text(exception) : summary);
    }
  };
}
