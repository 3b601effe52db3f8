// Carries out disruptions on one worker's users.
import { MAX_TIMER_MS, now } from '../core/clock.ts';
import type { Disruption, DisruptionOrder } from '../core/disruptions.ts';
import type { Plan, Slice, VisitAssignment } from '../core/plan.ts';
import { createRandom } from '../api/random.ts';
import { scopes } from '../api/scope.ts';
import type { EngineSession } from '../engines/engine.ts';
import { seededStream } from '../schedule/seeds.ts';
import type { DisruptionWindow, Outages } from './outages.ts';

export interface DisruptedVisit {
  readonly assignment: VisitAssignment;
  readonly isOver: boolean;
  readonly session: EngineSession | undefined;
  readonly meter: { outages: Outages };
}

/** A broken connection is noticed within this time, by a user whose network is not slow. */
const NOTICE_MS = 1000;

export class Disrupter {
  /** The commands so far, which may affect every visit. */
  readonly commands: DisruptionWindow[] = [];
  private readonly timers = new Set<NodeJS.Timeout>();
  /** How many disruptions keep each visit offline. */
  private readonly offline = new Map<DisruptedVisit, number>();
  private readonly noticeMs: number;

  constructor(
    private readonly plan: Plan,
    private readonly slice: Slice,
    private readonly visits: ReadonlySet<DisruptedVisit>,
    private readonly elapsedMs: () => number,
  ) {
    this.noticeMs = NOTICE_MS + 2 * Math.max(...plan.scenarios.map(({ network }) => network?.latencyMs ?? 0));
  }

  /** Schedules the plan's disruptions from `fromMs` on. */
  start(fromMs: number): void {
    for (const [index, disruption] of (this.plan.disruptions ?? []).entries())
      if (disruption.atMs >= fromMs) this.handleOrder({ index, begin: disruption });
  }

  handleOrder({ index, begin }: DisruptionOrder): void {
    if (!begin) {
      for (const window of this.commands) if (window.index === index) window.until = now();
      return;
    }
    const leftMs = begin.atMs - this.elapsedMs();
    const window = { index, kind: begin.kind, from: now() + leftMs, backAt: 0, until: Infinity };
    // At once, since the command does not wait for this worker's timer.
    if (begin.kind === 'command') this.commands.push(window);
    this.after(leftMs, () => {
      for (const visit of this.choose(index, begin.share)) this.hit(visit, begin, window);
    });
  }

  stop(): void {
    for (const timer of this.timers) clearTimeout(timer);
  }

  private after(ms: number, work: () => void): void {
    const timer = setTimeout(() => scopes.run(undefined, work), Math.min(MAX_TIMER_MS, Math.max(0, ms)));
    this.timers.add(timer);
  }

  /** That share of the visits in progress. The two visits of a pair have one id, and are hit together. */
  private choose(index: number, share: number): DisruptedVisit[] {
    const live = [...this.visits].filter(({ session, isOver }) => session?.disconnect && !isOver);
    if (share === 1) return live;
    const random = createRandom(seededStream(this.plan.seed, this.slice.index, `disruption ${index}`));
    const ids = [...new Set(live.map(({ assignment }) => assignment.id))].sort((a, b) => a - b);
    // Rounded by chance, so that many workers with few users each still add up to the share.
    let wanted = Math.floor(share * ids.length + random.float());
    const chosen = new Set(
      ids.filter((_, at) => random.float() * (ids.length - at) < wanted && wanted-- > 0),
    );
    return live.filter(({ assignment }) => chosen.has(assignment.id));
  }

  private hit(visit: DisruptedVisit, { kind, forMs }: Disruption, common: DisruptionWindow): void {
    const session = visit.session as EngineSession;
    const { outages } = visit.meter;
    const backAt = now() + forMs;
    const window = { ...common, backAt, until: backAt + this.noticeMs };
    if (kind === 'command') outages.hit(common);
    else if (kind === 'reload') {
      const reloading = session.reload?.(() =>
        outages.hit(Object.assign(window, { from: now(), backAt: now(), until: Infinity })),
      );
      void reloading?.then(() => (window.until = now() + this.noticeMs));
    } else {
      outages.hit(window);
      if (kind === 'disconnect') session.disconnect?.();
      else this.keepOffline(visit, forMs);
    }
  }

  private keepOffline(visit: DisruptedVisit, ms: number): void {
    const { offline } = this;
    offline.set(visit, (offline.get(visit) ?? 0) + 1);
    void visit.session?.setOffline?.(true);
    this.after(ms, () => {
      const left = (offline.get(visit) ?? 1) - 1;
      if (left > 0) {
        offline.set(visit, left);
        return;
      }
      offline.delete(visit);
      if (this.visits.has(visit)) void visit.session?.setOffline?.(false);
    });
  }
}
