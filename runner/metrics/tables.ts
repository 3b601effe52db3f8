// The summary's numbers that come from counts and histograms alone, for a whole run or for a range of it.
import type { DdpSummary, Flow, Measurements, StepSummary, Traffic, VisitsSummary } from '../core/summary.ts';
import { round } from './histogram.ts';
import type { Tags, Totals } from './totals.ts';

export type Tables = Pick<
  Measurements,
  | 'visits'
  | 'steps'
  | 'scenarios'
  | 'ddp'
  | 'websockets'
  | 'http'
  | 'vitals'
  | 'video'
  | 'pageErrors'
  | 'metrics'
>;

interface About {
  scenarios: string[];
  peakSessions: number;
  /** Whether every visit that began in these totals has ended. */
  isOver: boolean;
}

const VITALS = ['ttfb', 'fcp', 'lcp', 'cls', 'inp'] as const;

export function byName<Value>(names: string[], value: (name: string) => Value): Record<string, Value> {
  return Object.fromEntries(names.map((name) => [name, value(name)]));
}

function byDetail(totals: Totals, metric: string, tags: Tags): Record<string, number> {
  return byName(totals.values('detail', metric, tags), (detail) => totals.count(metric, { ...tags, detail }));
}

export function finishedVisits(totals: Totals, tags: Tags = {}): number {
  return ['passed', 'failed', 'abandoned'].reduce((sum, how) => sum + totals.count(`visit.${how}`, tags), 0);
}

function visits(totals: Totals, tags: Tags, isOver: boolean): VisitsSummary {
  const count = (what: string): number => totals.count(`visit.${what}`, tags);
  return {
    started: count('started'),
    passed: count('passed'),
    failed: count('failed'),
    abandoned: count('abandoned'),
    // A visit whose worker died never reports its end.
    interrupted: isOver ? count('started') - finishedVisits(totals, tags) : count('interrupted'),
    dropped: count('dropped'),
    duration: totals.timing('visit', tags),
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
  const names = ['step', 'step.untimed'].flatMap((metric) => totals.values('name', metric, { scenario }));
  return byName(names, (name) => {
    const tags = { name, scenario };
    const inStep = { step: name, scenario };
    return {
      passed: totals.count('step.passed', tags),
      failed: totals.count('step.failed', tags),
      interrupted: totals.count('step.interrupted', tags),
      response: totals.timing('step', tags),
      wall: totals.timing('step.wall', tags),
      server: totals.timing('step.server', tags),
      page: totals.timing('step.page', tags),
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

function ddp(totals: Totals, peakSessions: number): DdpSummary {
  // A time range may hold the end of a call and not its start.
  const called = (metric: string): string[] => [
    ...new Set([`${metric}.calls`, metric].flatMap((one) => totals.values('name', one))),
  ];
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
      peak: peakSessions,
      opened: totals.count('ddp.connect'),
      disconnects: totals.count('ddp.disconnects'),
      reconnects: totals.count('ddp.reconnects'),
      connect: totals.timing('ddp.connect'),
    },
    methods: byName(called('ddp.method'), (name) => ({
      ...outcomes('ddp.method', name),
      ...(totals.has('ddp.method.cancelled', { name }) && {
        cancelled: totals.count('ddp.method.cancelled', { name }),
      }),
      duration: totals.timing('ddp.method', { name }),
      result: totals.timing('ddp.method.result', { name }),
      updated: totals.timing('ddp.method.updated', { name }),
      bytes: totals.count('ddp.method.bytes', { name }),
    })),
    subscriptions: byName(called('ddp.subscription'), (name) => ({
      ...outcomes('ddp.subscription', name),
      ready: totals.timing('ddp.subscription', { name }),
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

export function tablesOf(totals: Totals, { scenarios, peakSessions, isOver }: About): Tables {
  return {
    visits: visits(totals, {}, isOver),
    steps: steps(totals),
    scenarios: byName(scenarios, (scenario) => ({
      visits: visits(totals, { scenario }, isOver),
      steps: steps(totals, scenario),
    })),
    ...(totals.has('ddp.messages') && { ddp: ddp(totals, peakSessions) }),
    ...(totals.has('websocket.opened') && {
      websockets: { opened: totals.count('websocket.opened'), ...traffic(totals, 'websocket') },
    }),
    http: byName(totals.values('name', 'http.calls'), (name) => ({
      requests: totals.count('http.calls', { name }),
      failed: totals.count('http.errors', { name }),
      cached: totals.count('http.cached', { name }),
      statuses: byDetail(totals, 'http.calls', { name }),
      bytes: totals.count('http.bytes', { name }),
      duration: totals.timing('http', { name }),
    })),
    vitals: byName(
      VITALS.filter((vital) => totals.has(`vitals.${vital}`)),
      (vital) => totals.timing(`vitals.${vital}`),
    ),
    ...(totals.has('video.startup') && {
      video: {
        startup: totals.timing('video.startup'),
        stalls: totals.timing('video.stall'),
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
      times: byName(totals.values('name', 'custom.time'), (name) => totals.timing('custom.time', { name })),
    },
  };
}
