// Measures and judges one visit's calls, whatever their protocol.
import { effectOf, isAllowed } from '../metrics/calls.ts';
import type { Interval, Labels, Meter, OpenCall } from '../core/meter.ts';
import { OVERFLOW } from '../metrics/names.ts';
import type { Repeatable, Repeats } from '../metrics/repeats.ts';
import { UNFINISHED } from '../metrics/samples.ts';
import type { CALL_KINDS, CallEnd, CallStart } from '../core/calls.ts';
import type { Span } from '../core/evidence.ts';
import type { Plan } from '../core/plan.ts';
import type { Running, StepWait } from './steps.ts';

/** A timer may fire this much early. */
const TIMER_SLACK_MS = 5;

type CallKind = (typeof CALL_KINDS)[number];
type Metrics = Record<'calls' | 'errors' | 'unanswered' | 'cancelled', string>;

/** Spelt out once: a name that is put together for each call must be hashed for each. */
function metricsOf(kind: CallKind): Metrics {
  return {
    calls: `${kind}.calls`,
    errors: `${kind}.errors`,
    unanswered: `${kind}.unanswered`,
    cancelled: `${kind}.cancelled`,
  };
}

/** `names` is what the cap on names calls them. */
const KINDS: Record<CallKind, Metrics & { names: string; span: Exclude<Span['kind'], 'step' | 'think'> }> = {
  http: { ...metricsOf('http'), names: 'routes', span: 'http' },
  'ddp.method': { ...metricsOf('ddp.method'), names: 'methods', span: 'method' },
  'ddp.subscription': { ...metricsOf('ddp.subscription'), names: 'subscriptions', span: 'subscription' },
};

export interface FailedCall {
  kind: CallKind;
  labels: Required<Pick<Labels, 'name' | 'detail'>> & Labels;
}

/** What a call needs of its visit. */
export interface CallHost extends Pick<Meter, 'name' | 'time' | 'timePage' | 'count' | 'note'> {
  readonly plan: Pick<Plan, 'allow' | 'waitTimeoutMs'>;
  readonly repeats: Repeats | undefined;
  /** The visit has failed or was interrupted, so its open calls say nothing of the app. */
  readonly isCutShort: boolean;
  /** The call fails the run, unless a threshold excuses it. */
  callFailed(call: FailedCall): void;
}

export class MeteredCall implements OpenCall, StepWait, Repeatable {
  readonly kind: CallKind;
  readonly name: string;
  readonly from: number;
  readonly writes: boolean;
  readonly isOwn: boolean;
  readonly isAwaited: boolean;
  readonly labels: Labels;
  to: number | undefined;
  since: number | undefined;
  respondedAt: number | undefined;
  onWire: Required<Interval> | undefined;
  repeats = 0;

  constructor(
    private readonly host: CallHost,
    start: CallStart,
    readonly owner: Running | undefined,
  ) {
    this.kind = start.kind as CallKind;
    this.name = start.name;
    this.from = start.from;
    this.writes = start.writes;
    this.isOwn = start.isOwn;
    this.isAwaited = start.isAwaited;
    const { names, calls } = KINDS[this.kind];
    this.labels = { name: host.name(names, this.name), step: owner?.name };
    host.repeats?.add(`${this.kind} ${this.labels.name}`, this);
    // A request is counted at its end, under its status.
    if (this.kind !== 'http') host.count(calls, this.labels);
  }

  respond(at: number, onWire?: Required<Interval>): void {
    this.respondedAt = at;
    this.onWire = onWire;
    this.host.repeats?.answered(this, at);
  }

  orphan(at: number): void {
    this.to ??= at;
  }

  end(end: CallEnd): void {
    const { host, kind, labels, from } = this;
    const { to, outcome, isCached } = end;
    this.to ??= to;
    if (this.respondedAt === undefined) this.respond(to);
    const failed = outcome === 'error' || outcome === 'unanswered';
    const code = end.code === undefined ? outcome : host.name('codes', end.code);
    const { name = '', step } = labels;
    host.note({
      kind: 'call',
      noun: KINDS[kind].span,
      name,
      step,
      from,
      to,
      failed,
      code,
      cached: isCached,
      isOwn: this.isOwn,
    });
    this.count(outcome, code);
    if (isCached) host.count('http.cached', labels);
    else if (end.isTimed !== false) this.time(outcome, to);
    if (outcome !== 'ok') this.judge(end, code);
  }

  cut(at: number, isReported?: boolean): void {
    const isOverdue = at - this.from >= this.host.plan.waitTimeoutMs - TIMER_SLACK_MS;
    this.end({ to: at, outcome: isOverdue ? 'unanswered' : 'cancelled', isReported });
  }

  discard(): void {
    this.to = this.from;
  }

  private time(outcome: CallEnd['outcome'], to: number): void {
    const { host, kind, labels, from, onWire } = this;
    const ms = to - from;
    if (outcome === 'unanswered' || outcome === 'cancelled')
      host.time(kind, { ...labels, detail: UNFINISHED }, ms);
    else if (onWire) host.timePage(kind, labels, ms, [{ from, to, ms: ms - (onWire.to - onWire.from) }]);
    else host.time(kind, labels, ms);
  }

  private count(outcome: CallEnd['outcome'], code: string): void {
    const { host, kind, labels } = this;
    const metrics = KINDS[kind];
    if (kind === 'http') {
      host.count(metrics.calls, { ...labels, detail: code });
      if (outcome === 'error' || outcome === 'unanswered') host.count(metrics.errors, labels);
    } else if (outcome === 'error') host.count(metrics.errors, { ...labels, detail: code });
    else if (outcome !== 'ok') host.count(metrics[outcome], labels);
  }

  private judge(end: CallEnd, code: string): void {
    const { host, kind } = this;
    const isCancelled = end.outcome === 'cancelled';
    // Past the cap on names, the verdict must still say which call it was.
    const name =
      this.labels.name === OVERFLOW ? host.name('failed calls', this.name) : (this.labels.name ?? '');
    const labels = { name, step: this.labels.step, detail: code };
    if (isAllowed(host.plan.allow, name, code)) {
      if (!isCancelled) host.count(`${kind}.allowed`, labels);
      return;
    }
    if (end.isReported || (isCancelled && host.isCutShort)) return;
    const effect = effectOf(this, end);
    if (effect === 'warns') host.count(`${kind}.warnings`, labels);
    if (effect !== 'fails') return;
    host.count(`${kind}.failures`, labels);
    host.callFailed({ kind, labels });
  }
}
