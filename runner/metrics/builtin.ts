// The metrics that belong to no protocol.
import type { ComparisonRule, CountMetric, Metric, ThresholdTag, TimeMetric } from '../core/metric.ts';

const BY_SCENARIO: ThresholdTag[] = ['scenario'];
/** A visit's name is its scenario's. */
const BY_NAME: ThresholdTag[] = ['name', 'scenario'];
export const FINISHED_VISITS = ['visit.passed', 'visit.failed', 'visit.abandoned'];

/** One frame of a screen. A page's paints come in steps of about this. */
const FRAME_MS = 16;

export function comparedAsTime(
  decides: ComparisonRule['decides'],
  ...tags: ComparisonRule['tags']
): ComparisonRule {
  return { statistics: ['med', 'p(95)'], hasTail: true, unit: 'ms', tags, decides, floor: 5, isTimed: true };
}

export function comparedAsRate(...tags: ComparisonRule['tags']): ComparisonRule {
  return { statistics: ['rate'], unit: 'fraction', tags, decides: 'ifWorse', floor: 0.01, isTimed: false };
}

export function timeMetric(name: string, description: string, rest: Partial<TimeMetric> = {}): TimeMetric {
  return { name, type: 'time', unit: 'ms', description, ...rest };
}

export function countMetric(name: string, description: string, rest: Partial<CountMetric> = {}): CountMetric {
  return { name, type: 'count', unit: 'count', description, ...rest };
}

const VISITS: Metric[] = [
  {
    name: 'users',
    type: 'level',
    unit: 'count',
    description: 'The most visits in progress at once',
    source: { gauge: 'users', label: 'users' },
    exported: {},
  },
  timeMetric('visit', "From a journey's first line to its end, think time included", {
    thresholdTags: BY_NAME,
    exported: {},
    // It is mostly pauses, whose slow tail says nothing.
    compared: { ...comparedAsTime('alone', 'scenario'), hasTail: undefined },
  }),
  countMetric('visit.started', 'Visits that began', {
    exported: {},
    chart: { panel: 'visits', line: 'started' },
  }),
  countMetric('visit.passed', 'Visits that reached their end', {
    exported: {},
    chart: { panel: 'visits', line: 'passed' },
  }),
  countMetric('visit.failed', 'Visits that failed; the rate is of finished visits', {
    ratio: { of: ['visit.failed'], among: FINISHED_VISITS },
    thresholdTags: BY_NAME,
    exported: {},
    compared: comparedAsRate('scenario'),
    chart: { panel: 'visits', line: 'failed' },
  }),
  countMetric('visit.abandoned', 'Visits whose user gave up; the rate is of finished visits', {
    ratio: { of: ['visit.abandoned'], among: FINISHED_VISITS },
    thresholdTags: BY_NAME,
    exported: {},
  }),
  countMetric('visit.interrupted', "Visits that the run's end, or their group's, cut off", { exported: {} }),
  countMetric('visit.dropped', 'Arrivals that could not start; the rate is of planned arrivals', {
    ratio: { of: ['visit.dropped'], among: ['visit.dropped', 'visit.started'] },
    thresholdTags: BY_NAME,
    exported: {},
    compared: { ...comparedAsRate('scenario'), isTimed: true },
    chart: { panel: 'visits', line: 'dropped' },
  }),
  countMetric('throughput', 'Visits that passed, per second', {
    compared: {
      statistics: ['perSecond'],
      unit: 'perSecond',
      tags: [],
      decides: 'never',
      floor: 0,
      isTimed: true,
      moreIsBetter: true,
    },
  }),
];

const STEPS: Metric[] = [
  timeMetric('step', "A step's response", {
    thresholdTags: BY_NAME,
    exported: { nameFrom: 'name' },
    compared: comparedAsTime('always', 'name', 'scenario'),
  }),
  countMetric('step.passed', 'Steps that passed', {
    exported: { nameFrom: 'name' },
    chart: { panel: 'work', line: 'steps' },
  }),
  countMetric('step.failed', 'Steps that failed; the rate is of finished steps', {
    ratio: { of: ['step.failed'], among: ['step.failed', 'step.passed'] },
    thresholdTags: BY_NAME,
    exported: { nameFrom: 'name' },
    chart: { panel: 'work', line: 'steps' },
  }),
  countMetric('step.interrupted', "Steps that the run's end cut off", { exported: { nameFrom: 'name' } }),
];

const OF_PAGE = { thresholdTags: BY_SCENARIO, exported: {} };
const WAIT_IN_PAGE = { ...OF_PAGE, compared: { ...comparedAsTime('ifWorse', 'scenario'), floor: FRAME_MS } };

/** In the order in which they are shown. Each description is also its name on the dashboard. */
export const VITALS = {
  ttfb: timeMetric('vitals.ttfb', 'Time to first byte (TTFB)', WAIT_IN_PAGE),
  fcp: timeMetric('vitals.fcp', 'First contentful paint (FCP)', WAIT_IN_PAGE),
  lcp: timeMetric('vitals.lcp', 'Largest contentful paint (LCP)', WAIT_IN_PAGE),
  inp: timeMetric('vitals.inp', 'Interaction to next paint (INP)', WAIT_IN_PAGE),
  cls: timeMetric('vitals.cls', 'Layout shift score (CLS)', {
    unit: 'score',
    thresholdTags: BY_SCENARIO,
    compared: { ...comparedAsTime('ifWorse', 'scenario'), hasTail: undefined, unit: 'score', floor: 0.02 },
  }),
};

const PAGES: Metric[] = [
  ...Object.values(VITALS),
  timeMetric('video.startup', 'From `person.watch` asking a video to play until it plays', WAIT_IN_PAGE),
  timeMetric('video.stall', 'From a video halting until it plays again', {
    ...OF_PAGE,
    zeroWith: 'video.startup',
  }),
  countMetric('page.errors', 'Uncaught errors in a page; the rate is of visits that had any', OF_PAGE),
  countMetric('console.errors', 'Calls of `console.error`; the rate is of visits that had any', OF_PAGE),
];

const CUSTOM: Metric[] = [
  {
    name: 'custom',
    type: 'custom',
    unit: 'ms',
    description: "One of the journey's own metrics",
    thresholdTags: BY_NAME,
  },
  timeMetric('custom.time', 'What the journey gave `metrics.time`', { exported: { nameFrom: 'name' } }),
  countMetric('custom.count', 'What the journey gave `metrics.count`', { exported: { nameFrom: 'name' } }),
];

const PROBES: Metric[] = [
  {
    name: 'cpu',
    type: 'level',
    unit: 'percent',
    description: "A probe's CPU, in percent of one core; the gate compares ms per visit",
    source: { probe: 'cpuMs' },
    thresholdTags: ['probe'],
    exported: { nameFrom: 'name' },
    compared: {
      statistics: ['perVisit'],
      unit: 'ms',
      tags: ['probe'],
      decides: 'ifWorse',
      floor: 2,
      isTimed: true,
    },
  },
  {
    name: 'memory',
    type: 'level',
    unit: 'bytes',
    description: "A probe's memory",
    source: { probe: 'memory' },
    thresholdTags: ['probe'],
    exported: { nameFrom: 'name' },
  },
];

const AUDITS: Metric[] = [
  countMetric('audit.saved', 'Answers that the app acknowledged', { exported: { nameFrom: 'name' } }),
  ...Object.entries({ lost: 'does not hold', duplicated: 'holds once too often' }).map(([fault, words]) =>
    countMetric(`audit.${fault}`, `Saved answers that the app ${words}; the rate is of saved answers`, {
      ratio: { of: [`audit.${fault}`], among: ['audit.saved'] },
      thresholdTags: ['name'],
      exported: { nameFrom: 'name' },
      compared: { ...comparedAsRate('name'), floor: 0.001, comesLast: true },
      chart: { panel: 'visits' },
    }),
  ),
];

const MULTIPLAYER: Metric[] = [
  timeMetric(
    'delivery',
    "From one visit's input until another sees its result; its scenario is the receiver's",
    {
      thresholdTags: BY_NAME,
      exported: { nameFrom: 'name' },
      compared: comparedAsTime('always', 'name', 'scenario'),
      chartTitle: 'Delivery time',
      isResponse: true,
    },
  ),
  countMetric('delivery.sent', 'Calls of `delivery.send`', { exported: { nameFrom: 'name' } }),
  countMetric('delivery.received', 'Deliveries that came, one for each receiver', {
    exported: { nameFrom: 'name' },
  }),
  countMetric('delivery.missed', 'Deliveries that never came; the rate is of those received or missed', {
    ratio: { of: ['delivery.missed'], among: ['delivery.received', 'delivery.missed'] },
    thresholdTags: BY_NAME,
    exported: { nameFrom: 'name' },
    compared: comparedAsRate('name'),
    chart: { panel: 'visits', line: 'missed deliveries' },
  }),
  timeMetric(
    'group.wait',
    "A wait for others, at a meeting or in the app's lobby; its name is the meeting's",
    {
      thresholdTags: BY_NAME,
      exported: { nameFrom: 'name' },
      chartTitle: 'Wait for others',
    },
  ),
  countMetric('group.formed', 'Groups that were filled, or that broke before that', { exported: {} }),
  countMetric('group.broken', 'Groups in which a member failed or left; the rate is of formed groups', {
    ratio: { of: ['group.broken'], among: ['group.formed'] },
    thresholdTags: BY_SCENARIO,
    exported: {},
  }),
];

const DISRUPTIONS: Metric[] = [
  timeMetric(
    'recovery',
    "From a disruption's start until responses are what they were; its name is the kind",
    {
      thresholdTags: ['name'],
      compared: {
        statistics: ['mean'],
        unit: 'ms',
        tags: ['name'],
        decides: 'ifWorse',
        floor: 2000,
        isTimed: true,
        comesLast: true,
      },
    },
  ),
  timeMetric(
    'disruption.reconnect',
    'From a disruption until a user has a connection again; its name is the kind',
    {
      thresholdTags: ['name'],
      exported: { nameFrom: 'name' },
    },
  ),
];

export const BUILTIN_METRICS: Metric[] = [
  ...STEPS,
  ...VISITS,
  ...PAGES,
  ...AUDITS,
  ...MULTIPLAYER,
  ...DISRUPTIONS,
  ...CUSTOM,
  ...PROBES,
];
