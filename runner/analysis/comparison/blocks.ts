// Cuts one side of a finished run into blocks of time.
import type { Fold } from '../../metrics/fold.ts';
import { finishedVisits } from '../../metrics/tables.ts';
import { Totals } from '../../metrics/totals.ts';
import type { CountMetric, Metric, Tags } from '../../core/metric.ts';
import type { Subject } from '../../core/comparison.ts';
import type { RunEvent, Series } from '../../core/events.ts';
import type { ProbeSummary } from '../../core/probes.ts';
import { packTimes, type RatioTrack, type Track } from './tracks.ts';
import { METRICS, metricNamed, NAMED_CALL_KINDS } from '../../metrics/registry.ts';
import { sum, sumOf } from '../../core/numbers.ts';

/** Few enough that each outlasts a spell of noise, and enough to tell how much they vary. */
export const BLOCKS = 15;
/** A probe that saw less of the run than this says too little about its CPU. */
const MIN_COVERAGE = 0.9;

/** A visit's own sum of a traffic metric is a sample of this one. */
function perVisitMetric(metric: string): string {
  return `visit.${metric}`;
}

/** The counts of the failures among a time metric's samples. */
function failuresOf(metric: string): string[] {
  const failed = metricNamed(`${metric}.failed`);
  return (failed?.type === 'count' && failed.ratio?.of) || [];
}

/** The metrics that blocks must keep, to compare a metric. */
function sourcesOf(metric: Metric): string[] {
  if (metric.type !== 'count') return [metric.name, ...failuresOf(metric.name)];
  return metric.ratio ? [...metric.ratio.of, ...metric.ratio.among] : [perVisitMetric(metric.name)];
}

const COMPARED = METRICS.filter(({ compared }) => compared);
const KEPT = new Set(COMPARED.flatMap(sourcesOf));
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
      const isKept = ([{ metric, warmup }]: [Series, unknown]): boolean => !warmup && KEPT.has(metric);
      block.totals.add(event.counts.filter(isKept), event.timings.filter(isKept));
      for (const [{ metric }, count] of event.counts)
        if (isAfterWarmup && WORK.test(metric)) block.work += count;
    } else if (event.cpuMs !== undefined && isAfterWarmup) {
      const { cpuMs = 0, overMs = 0 } = block.probes.get(event.name) ?? {};
      block.probes.set(event.name, { cpuMs: cpuMs + event.cpuMs, overMs: overMs + event.overMs });
    }
  }

  tracks(probes: Record<string, ProbeSummary>): Track[] {
    const tracks = COMPARED.flatMap((metric) => this.tracksOf(metric, probes));
    return tracks.filter((track) => ('values' in track ? track.values.length > 0 : sum(track.per) > 0));
  }

  private get work(): number[] {
    return this.blocks.map(({ work }) => work);
  }

  private at(second: number): Block {
    const index = Math.floor(((second - this.fold.firstSecond) * this.blocks.length) / this.seconds);
    return this.blocks[Math.max(0, Math.min(this.blocks.length - 1, index))] as Block;
  }

  private tracksOf(metric: Metric, probes: Record<string, ProbeSummary>): Track[] {
    const { name } = metric;
    if (name === 'throughput') return [this.throughput()];
    switch (metric.type) {
      case 'level':
        return Object.entries(probes).flatMap(([probe, summary]) => this.cpuPerVisit(probe, summary));
      case 'time':
      case 'custom':
        return this.subjectsOf(metric, name)
          .filter(({ tags }) => name !== 'visit' || this.hasNoOtherTimes(tags))
          .map((subject) => this.time(subject));
      case 'count': {
        const { ratio } = metric;
        return this.subjectsOf(metric, ratio?.among[0] ?? name).map((subject) =>
          ratio ? this.rate(subject, ratio) : this.traffic(subject),
        );
      }
    }
  }

  /** A subject for each value of the tags by which a metric is compared. Its names are those of `namedBy`. */
  private subjectsOf({ name: metric, compared }: Metric, namedBy: string): Subject[] {
    const { totals, run } = this.fold;
    const { scenarios } = run.plan;
    const byScenario = compared?.tags.includes('scenario');
    return (byScenario ? scenarios.map(({ name }) => name) : [undefined]).flatMap((scenario) => {
      const tags = byScenario && scenarios.length > 1 ? { scenario } : {};
      if (!compared?.tags.includes('name')) return { metric, tags };
      return totals
        .values('name', namedBy, { scenario })
        .map((name) => ({ metric, tags: { name, ...tags } }));
    });
  }

  /** A visit's time is mostly pauses, so it is compared only where no step or call is. */
  private hasNoOtherTimes(tags: Tags): boolean {
    const { totals } = this.fold;
    return !totals.has('step', tags) && !NAMED_CALL_KINDS.some(({ name }) => totals.has(name, tags));
  }

  private counts(metrics: string[], tags: Tags): number[] {
    return this.blocks.map(({ totals }) => sumOf(metrics, (metric) => totals.count(metric, tags)));
  }

  private time(subject: Subject): Track {
    const { metric, tags } = subject;
    return {
      ...subject,
      ...packTimes(this.blocks.map(({ totals }) => totals.histogram(metric, tags))),
      failed: sum(this.counts(failuresOf(metric), tags)),
    };
  }

  private rate(subject: Subject, { of, among }: NonNullable<CountMetric['ratio']>): RatioTrack {
    const per = this.counts(among, subject.tags);
    return { ...subject, amounts: this.counts(of, subject.tags), per, samples: sum(per) };
  }

  private throughput(): RatioTrack {
    const { totals } = this.fold;
    return {
      metric: 'throughput',
      tags: {},
      amounts: scaled(this.work, totals.count('visit.passed')),
      per: this.blocks.map(({ ms }) => Math.round(ms) / 1000),
      samples: finishedVisits(totals),
    };
  }

  private traffic(subject: Subject): RatioTrack {
    const metric = perVisitMetric(subject.metric);
    const visits = this.blocks.map(({ totals }) => totals.histogram(metric, subject.tags));
    const all = this.fold.totals.histogram(metric, subject.tags);
    let squares = 0;
    all.forEach((value, count) => {
      squares += (value - all.sum / all.count) ** 2 * count;
    });
    return {
      ...subject,
      amounts: visits.map((histogram) => histogram.sum),
      per: visits.map(({ count }) => count),
      samples: all.count,
      deviation: Number(Math.sqrt(squares / Math.max(1, all.count - 1)).toPrecision(4)),
    };
  }

  private cpuPerVisit(probe: string, { cpuMsPerVisit }: ProbeSummary): Track[] {
    const seen = this.blocks.map(({ probes }) => probes.get(probe) ?? { cpuMs: 0, overMs: 0 });
    // A run's first and last second are partial.
    const neededMs = MIN_COVERAGE * sum(this.blocks.map(({ ms }) => ms)) - 2000;
    if (cpuMsPerVisit === null || sum(seen.map(({ overMs }) => overMs)) < neededMs) return [];
    const samples = finishedVisits(this.fold.totals);
    const amounts = scaled(
      seen.map(({ cpuMs }) => cpuMs),
      cpuMsPerVisit * samples,
    );
    return [{ metric: 'cpu', tags: { probe }, amounts, per: scaled(this.work, samples), samples }];
  }
}
