import { Observations } from './observations.ts';
import type { Comparison, Look } from '../core/comparison.ts';
import type { Batch, Failure, RunEvent, RunRecord, ResourceUsage } from '../core/events.ts';
import type { GaugeSource } from '../core/metric.ts';
import type { Mark, RecentFailure } from '../core/view.ts';
import type { AuditFault } from '../core/audit.ts';
import { DisruptionLog } from './disruptions.ts';
import { Examples } from './examples.ts';
import { MachineLog, mergeSamples } from './machines.ts';
import { Points } from './chart-points.ts';
import { ProbeLog } from './probes.ts';
import { causeOf } from './recorder.ts';
import { Rollup } from './rollup.ts';
import { getOrCreate } from '../core/maps.ts';
import { Timeline } from './timeline.ts';
import { Totals } from './totals.ts';

const RECENT_FAILURES = 50;
const MAX_FAULTS = 20;
const ABOUT_BOTH = new Set<RunEvent['type']>([
  'generator',
  'lost',
  'control',
  'disruption',
  'disruption-over',
  'end',
]);

/** The state of a run after some of its events. Every screen, file and verdict is read from this. */
export class Fold {
  /** `totals` is of the visits that began after the warm-up, and `warmup` of those that began in it. */
  readonly totals: Totals;
  readonly warmup = new Totals();
  readonly timeline: Timeline;
  readonly points: Points;
  readonly rollup = new Rollup();
  readonly examples = new Examples();
  /** The moments at which busload's own side failed, or ended the run. */
  readonly faults: Mark[] = [];
  readonly machines: MachineLog;
  readonly probes = new ProbeLog();
  readonly observations: Observations;
  readonly disruptions: DisruptionLog;
  readonly auditFaults: AuditFault[] = [];
  /** In a run against another build, that build's side. All else here is the app's. */
  readonly old: Fold | undefined;
  readonly controls: Extract<RunEvent, { type: 'control' }>[] = [];
  aborted: string | undefined;
  /** In a run with --max-duration, the latest. */
  look: Look | undefined;
  comparison: Comparison | undefined;
  /** By cause. Those of visits that began in the warm-up are kept apart. */
  readonly failures = new Map<string, Failure>();
  readonly warmupFailures = new Map<string, Failure>();
  readonly recentFailures: RecentFailure[] = [];
  readonly losses = new Set<string>();
  readonly warnings = new Set<string>();
  readonly absences: string[] = [];
  /** What fails the run outside its visits. */
  readonly otherFailures = new Set<string>();
  readonly shortfalls = new Set<string>();
  unhandledErrors = 0;
  end: Extract<RunEvent, { type: 'end' }> | undefined;
  private readonly openSessions = new Map<number, number>();

  constructor(readonly run: RunRecord) {
    const { against, ...plan } = run.plan;
    const background = new Set(plan.scenarios.flatMap(({ name, background }) => (background ? name : [])));
    this.totals = new Totals(background);
    this.timeline = new Timeline(background);
    this.points = new Points(background);
    this.machines = new MachineLog(run);
    this.observations = new Observations(background);
    this.disruptions = new DisruptionLog(this.observations);
    this.old = against && new Fold({ ...run, plan: { ...plan, ...against, thresholds: [] } });
  }

  get elapsedMs(): number {
    return this.end?.elapsedMs ?? this.timeline.moments.length * 1000;
  }

  /** The first second after the warm-up. */
  get firstSecond(): number {
    return Math.ceil(this.run.plan.warmupMs / 1000);
  }

  /** Whether its load was changed, or its users disrupted, from the dashboard. */
  get isSteered(): boolean {
    return (
      this.controls.some(({ action }) => action.kind !== 'note') ||
      this.disruptions.all.some(({ index }) => !this.run.plan.disruptions?.[index])
    );
  }

  /** How many people of the dashboard's bursts have begun their visit, at either build. */
  get cameInBursts(): number {
    const own = this.totals.count('visit.ofBurst') + this.warmup.count('visit.ofBurst');
    return own + (this.old?.cameInBursts ?? 0);
  }

  add(event: RunEvent): void {
    if (event.old) {
      this.old?.add({ ...event, old: undefined });
      return;
    }
    if (ABOUT_BOTH.has(event.type)) this.old?.add(event);

    this.points.add(event);
    this.machines.add(event);
    this.disruptions.add(event);
    switch (event.type) {
      case 'run':
      case 'tickets':
      case 'machine':
      case 'sighting':
      case 'disruption':
      case 'disruption-over':
        return;
      case 'audit':
        this.auditFaults.push(...event.faults);
        return;
      case 'visit': {
        this.examples.add(event.visit);
        return;
      }
      case 'control':
        this.controls.push(event);
        return;
      case 'look':
        this.look = event;
        return;
      case 'comparison':
        this.comparison = event.comparison;
        return;
      case 'aborted':
        this.aborted = event.message;
        this.addFault(event);
        return;
      case 'batch': {
        this.addBatch(event);
        return;
      }
      case 'probe':
        this.timeline.at(event.second);
        this.probes.add(event);
        return;
      case 'generator': {
        const moment = this.timeline.at(event.second);
        moment.machine = event.machine === undefined ? event : mergeSamples(moment.machine, event);
        return;
      }
      case 'lost':
        this.losses.add(event.message);
        this.addFault(event);
        if (event.source === undefined) return;
        this.timeline
          .at(event.second)
          .gauges.sessions.add([[999, -(this.openSessions.get(event.source) ?? 0)]]);
        this.openSessions.delete(event.source);
        return;
      case 'stray': {
        const second = Math.max(0, this.timeline.moments.length - 1);
        this.unhandledErrors += event.failure.count;
        this.rollup.add({ second, counts: [], timings: [], failures: [event.failure] });
        this.addFailure(event.failure, second);
        return;
      }
      case 'hook-failed':
      case 'app-down':
        this.otherFailures.add(event.message);
        return;
      case 'shortfall':
        this.shortfalls.add(event.message);
        return;
      case 'warning':
        this.warnings.add(event.message);
        if (event.isAbsence) this.absences.push(event.message);
        return;
      case 'end':
        this.end = event;
        return;
      default:
        this.probes.add(event);
    }
  }

  /** Protocols share the gauge of sessions, so a protocol's metric may read it only in a run that spoke that protocol. */
  hasGauge({ needs }: GaugeSource): boolean {
    return needs === undefined || this.totals.has(needs) || this.warmup.has(needs);
  }

  /** A probe's samples that have its CPU and memory; by default, those after the warm-up. */
  samples(probe: string, fromSecond = this.firstSecond): ResourceUsage[] {
    return this.probes
      .samples(probe, fromSecond)
      .flatMap(({ cpuMs, overMs, memory }) =>
        cpuMs === undefined || memory === undefined ? [] : { cpuMs, overMs, memory },
      );
  }

  private addBatch(batch: Batch): void {
    for (const [totals, warmup] of [
      [this.totals, undefined],
      [this.warmup, true],
    ] as const) {
      totals.add(
        batch.counts.filter(([series]) => series.warmup === warmup),
        batch.timings.filter(([series]) => series.warmup === warmup),
      );
    }
    this.timeline.add(batch);
    this.observations.add(batch);
    this.rollup.add(batch);
    for (const failure of batch.failures) this.addFailure(failure, batch.second);
    for (const [, change] of batch.gauges.sessions ?? []) {
      this.openSessions.set(batch.source, (this.openSessions.get(batch.source) ?? 0) + change);
    }
  }

  private addFault({ second, message }: { second: number; message: string }): void {
    if (this.faults.length < MAX_FAULTS) this.faults.push({ second, kind: 'fault', text: message });
  }

  private addFailure(failure: Failure, second: number): void {
    const { visit, scenario, step, message, location } = failure;
    this.recentFailures.push({ second, visit, scenario, step, message, location });
    if (this.recentFailures.length > RECENT_FAILURES) this.recentFailures.shift();
    const failures = failure.warmup ? this.warmupFailures : this.failures;
    getOrCreate(failures, causeOf(failure), () => ({ ...failure, count: 0 })).count += failure.count;
  }
}
