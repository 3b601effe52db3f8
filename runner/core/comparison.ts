// A candidate compared with a baseline: `comparison` in summary.json, and what `busload compare --json` prints.
import type { ProfileDifference } from './probes.ts';

export type Verdict = 'regressed' | 'improved' | 'same' | 'inconclusive';

/** `tail` is the share of times that lie far beyond the baseline's slow end. */
export type Statistic = 'med' | 'p(95)' | 'tail' | 'mean' | 'rate' | 'perSecond' | 'perVisit';
export type Unit = 'ms' | 'score' | 'fraction' | 'perSecond' | 'messages' | 'bytes';

/** What is measured, in the words of a threshold. `scenario` is there only in a run with several. */
export interface Subject {
  metric: string;
  tags: Partial<Record<'name' | 'scenario' | 'probe', string>>;
}

export interface Measure extends Subject {
  statistic: Statistic;
  unit: Unit;
  /** For a `tail`: the time beyond which a sample counts. */
  beyondMs?: number;
  /** Null on a side that does not have it. */
  baseline: number | null;
  candidate: number | null;
  samples: { baseline: number; candidate: number };
  /** Candidate over baseline, less 1. Null if a side is missing or the baseline is 0. */
  change: number | null;
  /** The 90% confidence interval of candidate less baseline, in `unit`. Null with too little data. */
  interval: [low: number, high: number] | null;
  /** One-sided, and corrected for the number of measures. */
  p: number | null;
  verdict: Verdict;
  /** Whether it keeps the comparison from passing when it is inconclusive. Any measure that regressed does. */
  decides: boolean;
  /** In a run with --max-duration: it is a reason to go on. */
  open?: true;
  /** If inconclusive: about how many times as much data would settle it. */
  moreData: number | null;
  note: string | null;
}

export interface Comparison {
  /** `refused`: the runs are not fit to be compared, whatever the measures say. */
  verdict: Verdict | 'refused';
  /** What that means for the exit code. */
  status: 'passed' | 'failed' | 'invalid';
  /** Why the verdict is not `same` or `improved`, a sentence each. */
  reasons: string[];
  /** What else a reader should know, a sentence each. */
  notes: string[];
  /** Whether both sides ran interleaved, with --against. */
  paired: boolean;
  runs: { baseline: number; candidate: number };
  /**
   * Which baseline it was: the path that it was read from or the old build's URL, and its last run. The old build's
   * commit is not known. Absent in a run that an earlier version stored.
   */
  baseline?: { name: string; startedAt: string; gitCommit: string | null };
  measures: Measure[];
  /** By probe, where both sides' last runs have a CPU profile at their peak. */
  profiles?: Record<string, ProfileDifference>;
}

/** What a run with --max-duration finds each time that it compares its data so far. */
export interface Look {
  /** The last second that it covers. */
  second: number;
  /** The first few of the things that keep the run going, in a few words each, and how many there are in all. */
  open: string[];
  openCount: number;
  /** Set if this look ends the load. `unfit` means that the builds cannot be compared, however long it goes on. */
  ends?: 'regressed' | 'decided' | 'unfit';
}

/** Picks measures, as in `step{name:submit}: p(95)`. What it leaves out matches anything. */
export interface Selector extends Subject {
  text: string;
  statistic: Statistic | null;
}

export interface Tolerance {
  /** Null for every measure. */
  of: Selector | null;
  /** A change counts if it exceeds both: this share of the baseline, and this amount in the measure's unit. */
  share?: number;
  floor?: number;
}

export interface Rules {
  /** Where several match a measure, the later one wins. */
  tolerances: Tolerance[];
  /** The slowdown, as a share, that the data must rule out. Null leaves that to the defaults. */
  ruleOut: number | null;
  passInconclusive: boolean;
  /** With none, every measure is compared. */
  only: Selector[];
  ignore: Selector[];
  allowMismatch: boolean;
}
