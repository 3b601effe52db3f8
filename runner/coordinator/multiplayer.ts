// The one place in a run that knows all of its groups and deliveries. Workers reach it through their machine, if any.
import type { RunEvent } from '../core/events.ts';
import type { FromWorker } from '../core/messages.ts';
import { isBehind, type MultiplayerOrder, type MultiplayerReport, type Route } from '../core/multiplayer.ts';
import type { Plan } from '../core/plan.ts';
import { Recorder } from '../metrics/recorder.ts';
import type { Counter } from '../multiplayer/counter.ts';
import { Deliveries } from '../multiplayer/deliveries.ts';
import { Groups } from '../multiplayer/groups.ts';

/** Workers and machines report once a second, so a standstill is certain only after this long. */
const STANDSTILL_MS = 3000;

export interface RunningLoad {
  elapsedMs(): number;
  send(route: Route, order: MultiplayerOrder): void;
  /** How many visits are in progress. Undefined while new users may still arrive. */
  settledUsers(): number | undefined;
}

export class Multiplayer {
  private readonly recorders: Record<'app' | 'old', Recorder>;
  private readonly groups: Groups;
  private readonly deliveries: Deliveries;
  /** By worker: how many of its visits wait for others. */
  private readonly waiting = new Map<string, { route: Route; visits: number }>();
  private lastMoveMs = 0;

  constructor(
    private readonly plan: Plan,
    private readonly host: RunningLoad,
  ) {
    const elapsedMs = (): number => host.elapsedMs();
    this.recorders = { app: new Recorder(0, elapsedMs), old: new Recorder(0, elapsedMs, true) };
    const counter: Counter = {
      count: (series, atMs, amount) => this.recorders[series.old ? 'old' : 'app'].count(series, amount, atMs),
      time: (series, atMs, ms) => this.recorders[series.old ? 'old' : 'app'].time(series, ms, atMs),
    };
    this.groups = new Groups(counter, (route, order) => host.send(route, order));
    this.deliveries = new Deliveries(plan, counter, (key) => this.groups.get(key));
  }

  add({ route, report }: Extract<FromWorker, { type: 'multiplayer' }>): void {
    const nowMs = this.host.elapsedMs();
    switch (report.kind) {
      case 'clock':
        this.host.send(route, { ...report, answeredMs: nowMs });
        return;
      case 'deliveries':
        this.addDeliveries(report, route, nowMs);
        return;
      case 'waiting':
        this.waiting.set(route.join(), { route, visits: report.visits });
        this.lastMoveMs = nowMs;
        return;
      case 'lost':
        this.groups.lose(route, nowMs);
        this.deliveries.lose(route, nowMs);
        for (const [key, one] of this.waiting) if (isBehind(one.route, route)) this.waiting.delete(key);
        return;
      default:
        this.groups.add(report, route, nowMs);
    }
  }

  /** Ends the waits that nobody can end any more, and returns what has been counted. Call it about once a second. */
  check(): RunEvent[] {
    const nowMs = this.host.elapsedMs();
    const waiting = [...this.waiting.values()].filter(({ visits }) => visits > 0);
    const visits = waiting.reduce((sum, one) => sum + one.visits, 0);
    if (visits === 0 || visits !== this.host.settledUsers()) this.lastMoveMs = nowMs;
    const stillMs = nowMs - this.lastMoveMs;
    this.groups.check(nowMs, stillMs > STANDSTILL_MS);
    if (stillMs > Math.max(STANDSTILL_MS, this.plan.waitTimeoutMs))
      for (const { route } of waiting) this.host.send(route, { kind: 'stranded' });
    this.deliveries.check(nowMs);
    return this.flush();
  }

  /** Settles the deliveries that are open when the load ends, at `endMs`. */
  finish(endMs: number, haveAllPassed: boolean): RunEvent[] {
    this.deliveries.finish(endMs, haveAllPassed);
    return this.flush();
  }

  private addDeliveries(
    { reports, clockDoubtMs }: Extract<MultiplayerReport, { kind: 'deliveries' }>,
    route: Route,
    nowMs: number,
  ): void {
    for (const report of reports) this.deliveries.add(report, route, nowMs);
    if (this.plan.machines) this.recorders.app.time({ metric: 'delivery.clockDoubt' }, clockDoubtMs);
  }

  private flush(): RunEvent[] {
    return Object.values(this.recorders).flatMap((recorder) => recorder.flush());
  }
}
