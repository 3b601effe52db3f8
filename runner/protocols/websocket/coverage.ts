// Says where a socket's messages may have gone unchecked, so that such a run does not look like a clean one.
import { formatCount, listFirst, plural } from '../../core/format.ts';
import type { Meter } from '../../core/meter.ts';
import type { MetricReader } from '../../core/metric.ts';
import { fits } from '../../core/patterns.ts';
import type { Plan, SocketRule } from '../../core/plan.ts';
import { fieldAt, usualRefusalOf, type Message } from './messages.ts';
import { isDeclaredCall, saysAll } from './rules.ts';

/** By route, for sockets whose calls are inferred. The details are `sent`, `call` and `dropped`. */
const INFERRED = 'websocket.inferred';
/** By the config's path. The details are `socket`, `sent`, `call`, `name`, `error`, `doubt`, and `replies.` with each key. */
const RULED = 'websocket.ruled';

/** Counts, for one of a page's sockets, how much of what it sends is understood. */
export class Coverage {
  private readonly path: string | undefined;

  constructor(
    private readonly meter: Meter,
    private readonly route: string,
    rules: Plan['websocket'],
    private readonly rule: SocketRule | undefined,
  ) {
    const entries = Object.entries(rules ?? {});
    this.path = entries.find(([, one]) => one === rule)?.[0];
    // A zero puts each path and key into the results, so that those which never fit can be named.
    for (const [name] of entries)
      if (!rule || name === this.path) meter.count(RULED, { name, detail: 'socket' }, rule ? 1 : 0);
    for (const key of Object.keys(rule?.replies ?? {})) this.countRuled(`replies.${key}`, false);
  }

  sent(message: Message): void {
    const { rule, route } = this;
    if (!saysAll(rule)) this.countInferred('sent');
    if (!rule) return;
    this.countRuled('sent', true);
    if (rule.name !== undefined) this.countRuled('name', message.name !== undefined);
    const keys = Object.keys(rule.replies ?? {});
    if (rule.id !== undefined || keys.length > 0)
      this.countRuled('call', isDeclaredCall(message, route, rule));
    for (const key of keys) if (fits(key, message.name ?? route)) this.countRuled(`replies.${key}`, true);
  }

  received({ value }: Message): void {
    const field = this.rule?.error;
    if (field === undefined) return;
    if (fieldAt(value, field) !== undefined) this.countRuled('error', true);
    else if (usualRefusalOf(value) !== undefined) this.countRuled('doubt', true);
  }

  called(): void {
    this.countInferred('call');
  }

  /** The socket has closed for good while its page was in use. */
  dropped(): void {
    this.countInferred('dropped');
  }

  private countInferred(detail: string): void {
    this.meter.count(INFERRED, { name: this.meter.name('sockets', this.route), detail });
  }

  private countRuled(detail: string, applies: boolean): void {
    this.meter.count(RULED, { name: this.path, detail }, applies ? 1 : 0);
  }
}

function ruleWarnings(metrics: MetricReader, name: string): string[] {
  const count = (detail: string): number => metrics.count(RULED, { name, detail });
  const unfitted = metrics.values('detail', RULED, { name }).filter((detail) => count(detail) === 0);
  const rule = `The config's websocket['${name}']`;
  if (count('socket') === 0) return [`${rule} fits none of the sockets that the pages opened.`];
  const keys = unfitted.filter((detail) => detail !== 'call').map((detail) => `"${detail}"`);
  return [
    keys.length > 0 && count('sent') > 0 && `${rule} has ${listFirst(keys)}, which fitted no message.`,
    count('error') === 0 &&
      count('doubt') > 0 &&
      `${rule} has an "error" field that no reply had, so ${plural(count('doubt'), 'message')} that looked like a refusal did not count.`,
  ].filter((sentence) => sentence !== false);
}

function routeWarnings(metrics: MetricReader, name: string): string[] {
  const count = (detail: string): number => metrics.count(INFERRED, { name, detail });
  return [
    count('sent') > 0 &&
      count('call') === 0 &&
      `No reply was found to the ${plural(count('sent'), 'message')} on the WebSocket ${name}, so none was timed or checked. Name the replies in the config's "websocket", or give it "replies: {}" if there are none.`,
    count('dropped') > 0 &&
      `The WebSocket ${name} closed for good in ${plural(count('dropped'), 'page')} that still had use for it. If the server closed it, answers may be lost.`,
  ].filter((sentence) => sentence !== false);
}

export function warnOfUnchecked(metrics: MetricReader): string[] {
  return [
    ...metrics.values('name', RULED).flatMap((name) => ruleWarnings(metrics, name)),
    ...metrics.values('name', INFERRED).flatMap((name) => routeWarnings(metrics, name)),
  ];
}

/** A rule that takes no message for a call has turned all checks of its socket off. */
export function unfittedRules(metrics: MetricReader): string[] {
  const isUnfitted = (name: string): boolean =>
    metrics.has(RULED, { name, detail: 'call' }) && metrics.count(RULED, { name, detail: 'call' }) === 0;
  return metrics
    .values('name', RULED)
    .filter(isUnfitted)
    .map(
      (name) =>
        `The config's websocket['${name}'] fits none of the ${formatCount(metrics.count(RULED, { name, detail: 'sent' }))} messages that were sent there, so nothing was checked. Correct its "name", "id" or "replies".`,
    );
}
