// How a metric is declared. metrics/registry.ts holds the declarations.
import type { Statistic, Subject, Unit as ComparedUnit } from './comparison.ts';
import type { Gauge } from './events.ts';
import type { Timing } from './summary.ts';
import type { Counted } from './view.ts';

/** Selects some of a metric's series. A tag that is left out matches every value. */
export type Tags = Partial<Record<'name' | 'scenario' | 'step' | 'detail', string>>;
export type ThresholdTag = 'name' | 'scenario' | 'step' | 'probe';

/** How the regression gate compares a metric between two builds. */
export interface ComparisonRule {
  /** Those that one run has by itself. */
  statistics: Exclude<Statistic, 'tail'>[];
  /** Its slow tail is compared too. */
  hasTail?: true;
  unit: ComparedUnit;
  /** It is compared apart for each value of these tags. */
  tags: (keyof Subject['tags'])[];
  /** It is also compared with all its names pooled. */
  isPooledToo?: true;
  /**
   * When it must be decided before the gate passes. `withoutSteps` is where a scenario has no steps, and `alone` where no
   * call stands in for its journey. Otherwise those two are as `ifWorse`: only if it looks worse.
   */
  decides: 'always' | 'withoutSteps' | 'alone' | 'ifWorse' | 'never';
  /** Pages ask for these by themselves, so one that is rare, renamed or always refused need not be decided. */
  isIncidental?: true;
  /** A smaller change than this, in `unit`, does not count by default. */
  floor: number;
  /** Whether a faster or busier machine changes it. */
  isTimed: boolean;
  moreIsBetter?: true;
  /** It has no data until the load has ended. */
  comesLast?: true;
}

interface Declaration {
  /** As in the log, thresholds and exports. Stored runs hold it, so it never changes. */
  name: string;
  /** What it measures, for docs/reference/metrics.md. */
  description: string;
  /** The tags by which a threshold can select it. Without them, no threshold can test it. */
  thresholdTags?: ThresholdTag[];
  /** CSV and Prometheus offer it. `nameFrom` is the tag that fills their `name` column. */
  exported?: { nameFrom?: 'name' | 'detail' };
  compared?: ComparisonRule;
}

/** A distribution, kept as a histogram. */
export interface TimeMetric extends Declaration {
  type: 'time';
  unit: 'ms' | 'score';
  /** It is not recorded itself, but pools these metrics. */
  pools?: string[];
  /** If this other metric has samples and it has none, its value is 0 and not "no data". */
  zeroWith?: string;
  /** The dashboard draws it under this title, with a line for each name. */
  chartTitle?: string;
  /** Users wait for it as for a step, so the diagnosis and a capacity search follow each of its names. */
  isResponse?: true;
}

/** A sum. */
export interface CountMetric extends Declaration {
  type: 'count';
  unit: 'count' | 'messages' | 'bytes';
  /**
   * Its count is the sum of the metrics `of`, less those in `excused`, and its rate is that over the sum of `among`.
   * Without this, its rate is the share of visits that counted it at all.
   */
  ratio?: { of: string[]; excused?: string[]; among: string[] };
  /** The dashboard draws it per second. Without `line`, there is a line for each `detail`. */
  chart?: { panel: Counted; line?: string };
}

/** A value that is read once a second. */
export interface LevelMetric extends Declaration {
  type: 'level';
  unit: 'count' | 'percent' | 'bytes';
  source: GaugeSource | { probe: 'cpuMs' | 'memory' };
}

export interface GaugeSource {
  gauge: Gauge;
  /** Its line in the dashboard's chart of users. */
  label: string;
  /** It has data only in a run that recorded this metric. */
  needs?: string;
}

/** The journey's own metrics, each of which is a time or a count as the journey chose. */
export interface CustomMetric extends Declaration {
  type: 'custom';
  unit: 'ms';
}

export type Metric = TimeMetric | CountMetric | LevelMetric | CustomMetric;

/** Reads the metrics of a whole run, or of a time range. A query pools the series that have the given tags. */
export interface MetricReader {
  /** Whether anything was recorded, even a zero. */
  has(metric: string, tags?: Tags): boolean;
  /** A count's sum, or a time's number of samples. */
  count(metric: string, tags?: Tags): number;
  timing(metric: string, tags?: Tags): Timing;
  /** The values that a tag takes, in the order of their first appearance. */
  values(tag: keyof Tags, metric: string, tags?: Tags): string[];
}
