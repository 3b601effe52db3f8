// Measures and judges one visit's calls, whatever their protocol.
import { effectOf, isAllowed } from '../metrics/calls.ts';
import type { Interval, Labels, Meter, OpenCall } from '../core/meter.ts';
import { OVERFLOW } from '../metrics/names.ts';
import type { Repeatable, Repeats } from '../metrics/repeats.ts';
import { UNFINISHED } from '../metrics/samples.ts';
import { CALL_KINDS, requireCallKind, type RegisteredKind } from '../metrics/registry.ts';
import type { CallEnd, CallStart } from '../core/calls.ts';

import type { Plan } from '../core/plan.ts';
import type { Outages } from './outages.ts';
import type { StepRun, StepWait } from './steps.ts';

/** A timer may fire this much early. */
const TIMER_SLACK_MS = 5;

/** A kind of call, with the names of its counts. */
interface MeteredKind extends RegisteredKind {
  counts: Record<'calls' | 'errors' | 'unanswered' | 'cancelled' | 'cached', string>;
}

/** The names are spelt out once: one that is put together for each call must be hashed for each. */
const KINDS = new Map(
  CALL_KINDS.map((kind): [RegisteredKind, MeteredKind] => [
    kind,
    {
      ...kind,
      counts: {
        calls: `${kind.name}.calls`,
        errors: `${kind.name}.errors`,
        unanswered: `${kind.name}.unanswered`,
        cancelled: `${kind.name}.cancelled`,
        cached: `${kind.name}.cached`,
      },
    },
  ]),
);

function meteredKind(name: string): MeteredKind {
  return KINDS.get(requireCallKind(name)) as MeteredKind;
}

export interface FailedCall {
  kind: string;
  labels: Required<Pick<Labels, 'name' | 'detail'>> & Labels;
}

/** What a call needs of its visit. */
export interface CallHost extends Pick<Meter, 'name' | 'time' | 'timePage' | 'count' | 'note'> {
  readonly plan: Pick<Plan, 'allow' | 'waitTimeoutMs'>;
  readonly repeats: Repeats | undefined;
  readonly outages: Pick<Outages, 'callEnded'>;
  /** When the first write began that was still open as the visit was cut short. */
  cutWriteFrom: number | undefined;
  /** The visit has failed or was interrupted, so its open calls say nothing of the app. */
  readonly isCutShort: boolean;
  /** A name with `:id` for each word that may be a code, and likely is. */
  likelyName(name: string): string;
  /** The call fails the run, unless a threshold excuses it. */
  callFailed(call: FailedCall): void;
}

export class MeteredCall implements OpenCall, StepWait, Repeatable {
  readonly kind: string;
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
    readonly owner: StepRun | undefined,
  ) {
    this.kind = start.kind;
    this.name = start.name;
    this.from = start.from;
    this.writes = start.writes;
    this.isOwn = start.isOwn;
    this.isAwaited = start.isAwaited;
    const { plural, counts, hasStatus } = meteredKind(this.kind);
    this.labels = { name: host.name(plural, this.name), step: owner?.name };
    host.repeats?.add(`${this.kind} ${this.labels.name}`, this);
    // One that has a status is counted at its end, under that status.
    if (!hasStatus) host.count(counts.calls, this.labels);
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
    const { host, labels, from } = this;
    const { to, outcome, isCached } = end;
    const kind = meteredKind(this.kind);
    this.to ??= to;
    if (this.respondedAt === undefined) this.respond(to);
    const failed = outcome === 'error' || outcome === 'unanswered';
    const code = end.code === undefined ? outcome : host.name('codes', end.code);
    const { name = '', step } = labels;
    host.note({
      kind: 'call',
      noun: kind.noun,
      name,
      step,
      from,
      to,
      failed,
      code,
      cached: isCached,
      isOwn: this.isOwn,
    });
    this.count(kind, outcome, code);
    const isBroken = host.outages.callEnded(this, end);
    if (isCached) host.count(kind.counts.cached, labels);
    // A connection that is refused at once is no quick answer.
    else if (end.isTimed !== false && !(isBroken && outcome === 'error')) this.time(outcome, to);
    if (outcome === 'cancelled' && this.writes && host.isCutShort)
      host.cutWriteFrom = Math.min(from, host.cutWriteFrom ?? from);
    if (outcome !== 'ok') this.judge(end, code, isBroken);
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

  private count(
    { counts: metrics, hasStatus }: MeteredKind,
    outcome: CallEnd['outcome'],
    code: string,
  ): void {
    const { host, labels } = this;
    if (hasStatus) {
      host.count(metrics.calls, { ...labels, detail: code });
      if (outcome === 'error' || outcome === 'unanswered') host.count(metrics.errors, labels);
    } else if (outcome === 'error') host.count(metrics.errors, { ...labels, detail: code });
    else if (outcome !== 'ok') host.count(metrics[outcome], labels);
  }

  private judge(end: CallEnd, code: string, isBroken: boolean): void {
    const { host, kind } = this;
    const isCancelled = end.outcome === 'cancelled';
    // Past the cap on names, the verdict must still say which call it was.
    const name =
      this.labels.name === OVERFLOW ? host.name('failed calls', this.name) : (this.labels.name ?? '');
    const labels = { name, step: this.labels.step, detail: code };
    if (isBroken || isAllowed(host.plan.allow, host.likelyName(name), code)) {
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
