// Cuts one side of a finished run into blocks of time.
import type { Fold } from '../../metrics/fold.ts';
import { finishedVisits } from '../../metrics/measurements.ts';
import { Totals, type Tags } from '../../metrics/totals.ts';
import type { Subject } from '../../core/comparison.ts';
import type { RunEvent, Series } from '../../core/events.ts';
import type { ProbeSummary } from '../../core/probes.ts';
import { packTimes, sum, type RatioTrack, type Track } from './tracks.ts';

/** Few enough that each outlasts a spell of noise, and enough to tell how much they vary. */
export const BLOCKS = 15;
/** A probe that saw less of the run than this says too little about its CPU. */
const LEAST_COVERAGE = 0.9;

const TIMINGS = /^(step|visit|visit\.ddp\.\w+|ddp\.method|ddp\.subscription)$/;
const COUNTS = /^(visit\.\w+|(ddp\.method|ddp\.subscription|http)\.(calls|errors|unanswered))$/;
const WORK = /^(visit\.(started|passed)|step\.(passed|failed))$/;

class Block {
  readonly totals = new Totals();
  readonly probes = new Map<string, { cpuMs: number; overMs: number }>();
  ms = 0;
  /** Visits begun and ended, and steps. A visit may outlast many blocks, and this says what share of one fell here. */
  work = 0;
}

function scaled(numbers: number[], total: number): number[] {
  const factor = total / (sum(numbers) || 1);
  return numbers.map((number) => Number((number * factor).toPrecision(6)));
}

/** Takes the same events as `fold` did, a second time: only the run's end tells how long its blocks are. */
export class Blocks {
  private readonly blocks: Block[];
  private readonly seconds: number;

  constructor(private readonly fold: Fold) {
    const measuredMs = Math.max(1, fold.elapsedMs - fold.firstSecond * 1000);
    this.seconds = Math.ceil(measuredMs / 1000);
    this.blocks = Array.from({ length: Math.min(BLOCKS, this.seconds) }, () => new Block());
    for (let second = 0; second < this.seconds; second++)
      this.at(fold.firstSecond + second).ms += Math.min(1000, measuredMs - second * 1000);
  }

  add(event: RunEvent): void {
    if (event.type !== 'batch' && event.type !== 'probe') return;
    const block = this.at(event.second);
    const isAfterWarmup = event.second >= this.fold.firstSecond;
    if (event.type === 'batch') {
      const wanted =
        (metrics: RegExp) =>
        ([{ metric, warmup }]: [Series, unknown]): boolean =>
          !warmup && metrics.test(metric);
      block.totals.add(event.counts.filter(wanted(COUNTS)), event.timings.filter(wanted(TIMINGS)));
      for (const [{ metric }, count] of event.counts)
        if (isAfterWarmup && WORK.test(metric)) block.work += count;
    } else if (event.cpuMs !== undefined && isAfterWarmup) {
      const { cpuMs = 0, overMs = 0 } = block.probes.get(event.name) ?? {};
      block.probes.set(event.name, { cpuMs: cpuMs + event.cpuMs, overMs: overMs + event.overMs });
    }
  }

  tracks(probes: Record<string, ProbeSummary>): Track[] {
    const { totals, run } = this.fold;
    const { scenarios } = run.plan;
    const tracks = [
      ...scenarios.flatMap(({ name }) =>
        this.ofScenario(name, scenarios.length > 1 ? { scenario: name } : {}),
      ),
      ...['ddp.method', 'ddp.subscription'].flatMap((metric) => this.ofCalls(metric)),
      this.rate({ metric: 'http.failed', tags: {} }, ['http.errors'], ['http.calls']),
      {
        metric: 'throughput',
        tags: {},
        amounts: scaled(this.work, totals.count('visit.passed')),
        per: this.blocks.map(({ ms }) => Math.round(ms) / 1000),
        samples: finishedVisits(totals),
      },
      ...Object.entries(probes).flatMap(([probe, summary]) => this.ofProbe(probe, summary)),
    ];
    return tracks.filter((track) => ('values' in track ? track.values.length > 0 : sum(track.per) > 0));
  }

  private get work(): number[] {
    return this.blocks.map(({ work }) => work);
  }

  private at(second: number): Block {
    const index = Math.floor(((second - this.fold.firstSecond) * this.blocks.length) / this.seconds);
    return this.blocks[Math.max(0, Math.min(this.blocks.length - 1, index))] as Block;
  }

  private counts(metrics: string[], tags: Tags): number[] {
    return this.blocks.map(({ totals }) => sum(metrics.map((metric) => totals.count(metric, tags))));
  }

  private time(subject: Subject, failed: number): Track {
    const buckets = this.blocks.map(
      ({ totals }) => totals.histogram(subject.metric, subject.tags).data().buckets,
    );
    return { ...subject, ...packTimes(buckets), failed };
  }

  private rate(subject: Subject, hits: string[], occasions: string[]): RatioTrack {
    const per = this.counts(occasions, subject.tags);
    return { ...subject, amounts: this.counts(hits, subject.tags), per, samples: sum(per) };
  }

  private ofScenario(scenario: string, tags: Subject['tags']): Track[] {
    const { totals } = this.fold;
    const steps = totals
      .values('name', 'step', { scenario })
      .map((name) =>
        this.time(
          { metric: 'step', tags: { name, ...tags } },
          totals.count('step.failed', { name, scenario }),
        ),
      );
    // A visit's time is mostly pauses, so it stands in only where nothing else was timed.
    const isBare =
      steps.length === 0 && !totals.has('ddp.method', tags) && !totals.has('ddp.subscription', tags);
    return [
      ...steps,
      ...(isBare ? [this.time({ metric: 'visit', tags }, totals.count('visit.failed', tags))] : []),
      this.rate(
        { metric: 'visit.failed', tags },
        ['visit.failed'],
        ['visit.passed', 'visit.failed', 'visit.abandoned'],
      ),
      this.rate({ metric: 'visit.dropped', tags }, ['visit.dropped'], ['visit.dropped', 'visit.started']),
      this.traffic({ metric: 'ddp.messages', tags }),
      this.traffic({ metric: 'ddp.bytes', tags }),
    ];
  }

  private traffic(subject: Subject): RatioTrack {
    const visits = this.blocks.map(({ totals }) => totals.histogram(`visit.${subject.metric}`, subject.tags));
    const all = this.fold.totals.histogram(`visit.${subject.metric}`, subject.tags);
    const { buckets } = all.data();
    let squares = 0;
    for (let at = 0; at < buckets.length; at += 2)
      squares += ((buckets[at] ?? 0) - all.sum / all.count) ** 2 * (buckets[at + 1] ?? 0);
    return {
      ...subject,
      amounts: visits.map((histogram) => histogram.sum),
      per: visits.map(({ count }) => count),
      samples: all.count,
      deviation: Number(Math.sqrt(squares / Math.max(1, all.count - 1)).toPrecision(4)),
    };
  }

  private ofCalls(metric: string): Track[] {
    return this.fold.totals.values('name', `${metric}.calls`).flatMap((name) => {
      const failures = this.rate(
        { metric: `${metric}.failed`, tags: { name } },
        [`${metric}.errors`, `${metric}.unanswered`],
        [`${metric}.calls`],
      );
      return [this.time({ metric, tags: { name } }, sum(failures.amounts)), failures];
    });
  }

  private ofProbe(probe: string, { cpuMsPerVisit }: ProbeSummary): Track[] {
    const seen = this.blocks.map(({ probes }) => probes.get(probe) ?? { cpuMs: 0, overMs: 0 });
    // A run's first and last second are partial.
    const neededMs = LEAST_COVERAGE * sum(this.blocks.map(({ ms }) => ms)) - 2000;
    if (cpuMsPerVisit === null || sum(seen.map(({ overMs }) => overMs)) < neededMs) return [];
    const samples = finishedVisits(this.fold.totals);
    const amounts = scaled(
      seen.map(({ cpuMs }) => cpuMs),
      cpuMsPerVisit * samples,
    );
    return [{ metric: 'cpu', tags: { probe }, amounts, per: scaled(this.work, samples), samples }];
  }
}
