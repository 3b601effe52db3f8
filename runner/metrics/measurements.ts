// Reads the summary's numbers out of a fold.
import type { Usage } from '../model/events.ts';
import type {
  DdpSummary,
  Flow,
  Measurements,
  StepSummary,
  Traffic,
  VisitsSummary,
} from '../model/summary.ts';
import type { Fold } from './fold.ts';
import { round } from './histogram.ts';
import { cpuPercent } from './timeline.ts';
import type { Tags, Totals } from './totals.ts';
import type { ProbeSummary } from '../model/probes.ts';

export const VITALS = ['ttfb', 'fcp', 'lcp', 'cls', 'inp'] as const;

function byName<Value>(names: string[], value: (name: string) => Value): Record<string, Value> {
  return Object.fromEntries(names.map((name) => [name, value(name)]));
}

function byDetail(totals: Totals, metric: string, tags: Tags): Record<string, number> {
  return byName(totals.values('detail', metric, tags), (detail) => totals.count(metric, { ...tags, detail }));
}

export function finishedVisits(totals: Totals, tags: Tags = {}): number {
  return ['passed', 'failed', 'abandoned'].reduce((sum, how) => sum + totals.count(`visit.${how}`, tags), 0);
}

function visits({ totals, end }: Fold, tags: Tags): VisitsSummary {
  const count = (what: string): number => totals.count(`visit.${what}`, tags);
  return {
    started: count('started'),
    passed: count('passed'),
    failed: count('failed'),
    abandoned: count('abandoned'),
    // A visit whose worker died never reports its end.
    interrupted: end ? count('started') - finishedVisits(totals, tags) : count('interrupted'),
    dropped: count('dropped'),
    duration: totals.histogram('visit', tags).timing(),
  };
}

function traffic(totals: Totals, protocol: 'ddp' | 'websocket', tags: Tags = {}, per = 1): Traffic {
  const flow = (detail: string): Flow => ({
    messages: round(totals.count(`${protocol}.messages`, { ...tags, detail }) / per),
    bytes: round(totals.count(`${protocol}.bytes`, { ...tags, detail }) / per),
  });
  return { sent: flow('sent'), received: flow('received') };
}

function steps(totals: Totals, scenario?: string): Record<string, StepSummary> {
  const kinds = { method: 'ddp.method', subscription: 'ddp.subscription', http: 'http' } as const;
  return byName(totals.values('name', 'step', { scenario }), (name) => {
    const tags = { name, scenario };
    const inStep = { step: name, scenario };
    return {
      passed: totals.count('step.passed', tags),
      failed: totals.count('step.failed', tags),
      interrupted: totals.count('step.interrupted', tags),
      response: totals.histogram('step', tags).timing(),
      wall: totals.histogram('step.wall', tags).timing(),
      server: totals.histogram('step.server', tags).timing(),
      page: totals.histogram('step.page', tags).timing(),
      driverClock: totals.count('step.driverClock', tags),
      calls: (['method', 'subscription', 'http'] as const).flatMap((kind) =>
        totals.values('name', `${kinds[kind]}.calls`, inStep).map((call) => ({
          kind,
          name: call,
          count: totals.count(`${kinds[kind]}.calls`, { ...inStep, name: call }),
        })),
      ),
      ...(totals.has('ddp.messages') && { ddp: traffic(totals, 'ddp', inStep) }),
    };
  });
}

function ddp(fold: Fold): DdpSummary {
  const { totals } = fold;
  const outcomes = (
    metric: string,
    name: string,
  ): Pick<DdpSummary['methods'][string], 'calls' | 'errors' | 'errorCodes' | 'unanswered'> => ({
    calls: totals.count(`${metric}.calls`, { name }),
    errors: totals.count(`${metric}.errors`, { name }),
    errorCodes: byDetail(totals, `${metric}.errors`, { name }),
    unanswered: totals.count(`${metric}.unanswered`, { name }),
  });
  return {
    sessions: {
      peak: peak(fold, 'sessions'),
      opened: totals.count('ddp.connect'),
      disconnects: totals.count('ddp.disconnects'),
      reconnects: totals.count('ddp.reconnects'),
      connect: totals.histogram('ddp.connect').timing(),
    },
    methods: byName(totals.values('name', 'ddp.method.calls'), (name) => ({
      ...outcomes('ddp.method', name),
      duration: totals.histogram('ddp.method', { name }).timing(),
      result: totals.histogram('ddp.method.result', { name }).timing(),
      updated: totals.histogram('ddp.method.updated', { name }).timing(),
    })),
    subscriptions: byName(totals.values('name', 'ddp.subscription.calls'), (name) => ({
      ...outcomes('ddp.subscription', name),
      ready: totals.histogram('ddp.subscription', { name }).timing(),
      documents: totals.count('ddp.subscription.documents', { name }),
      bytes: totals.count('ddp.subscription.bytes', { name }),
    })),
    traffic: traffic(totals, 'ddp'),
    perVisit: traffic(totals, 'ddp', {}, Math.max(1, totals.count('visit.started'))),
    collections: byName(totals.values('name', 'ddp.collection.messages'), (name) => ({
      messages: totals.count('ddp.collection.messages', { name }),
      bytes: totals.count('ddp.collection.bytes', { name }),
    })),
  };
}

function highest(values: number[]): number | null {
  return values.length === 0 ? null : values.reduce((a, b) => Math.max(a, b));
}

function peak(fold: Fold, gauge: 'users' | 'sessions'): number {
  return highest(fold.timeline.levels(gauge).peaks.slice(fold.firstSecond)) ?? 0;
}

/** `samples` are those after the warm-up. */
export function usage(fold: Fold, samples: Usage[]): ProbeSummary {
  const sum = (key: 'cpuMs' | 'overMs'): number => samples.reduce((total, sample) => total + sample[key], 0);
  // CPU cannot be told apart by visit, so the warm-up's visits that end after it count here too.
  const lateFromWarmup = fold.timeline.moments
    .slice(0, fold.firstSecond)
    .reduce(
      (late, { visits }) => late - visits.passed - visits.failed,
      fold.warmup.count('visit.passed') + fold.warmup.count('visit.failed'),
    );
  const served = finishedVisits(fold.totals) + lateFromWarmup;
  const sampled = samples.length > 0;
  return {
    cpu: {
      mean: sampled ? cpuPercent({ cpuMs: sum('cpuMs'), overMs: sum('overMs'), memory: 0 }) : null,
      max: highest(samples.map(cpuPercent)),
    },
    cpuMsPerVisit: sampled && served > 0 ? round(sum('cpuMs') / served) : null,
    memory: { max: highest(samples.map(({ memory }) => memory)) },
  };
}

export function measurements(fold: Fold): Omit<Measurements, 'generator'> {
  const { totals, run } = fold;
  return {
    visits: visits(fold, {}),
    users: { peak: peak(fold, 'users') },
    steps: steps(totals),
    scenarios: byName(
      run.plan.scenarios.map(({ name }) => name),
      (scenario) => ({ visits: visits(fold, { scenario }), steps: steps(totals, scenario) }),
    ),
    ...(run.plan.warmupMs > 0 && {
      warmup: { visits: fold.warmup.count('visit.started'), failed: fold.warmup.count('visit.failed') },
    }),
    ...(totals.has('ddp.messages') && { ddp: ddp(fold) }),
    ...(totals.has('websocket.opened') && {
      websockets: { opened: totals.count('websocket.opened'), ...traffic(totals, 'websocket') },
    }),
    http: byName(totals.values('name', 'http.calls'), (name) => ({
      requests: totals.count('http.calls', { name }),
      failed: totals.count('http.errors', { name }),
      cached: totals.count('http.cached', { name }),
      statuses: byDetail(totals, 'http.calls', { name }),
      bytes: totals.count('http.bytes', { name }),
      duration: totals.histogram('http', { name }).timing(),
    })),
    vitals: byName(
      VITALS.filter((vital) => totals.has(`vitals.${vital}`)),
      (vital) => totals.histogram(`vitals.${vital}`).timing(),
    ),
    ...(totals.has('video.startup') && {
      video: {
        startup: totals.histogram('video.startup').timing(),
        stalls: totals.histogram('video.stall').timing(),
      },
    }),
    pageErrors: (['page', 'console'] as const)
      .flatMap((kind) =>
        totals
          .values('name', `${kind}.errors`)
          .map((message) => ({ kind, message, count: totals.count(`${kind}.errors`, { name: message }) })),
      )
      .sort((a, b) => b.count - a.count),
    metrics: {
      counts: byName(totals.values('name', 'custom.count'), (name) => totals.count('custom.count', { name })),
      times: byName(totals.values('name', 'custom.time'), (name) =>
        totals.histogram('custom.time', { name }).timing(),
      ),
    },
    probes: byName(Object.keys(run.plan.probes), (name) => usage(fold, fold.samples(name))),
    errors: [...fold.failures.values()]
      .map(({ message, step, scenario, location, count }) => ({ message, step, scenario, location, count }))
      .sort((a, b) => b.count - a.count),
    warnings: [...fold.warnings],
  };
}
