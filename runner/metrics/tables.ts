// The summary's numbers that come from counts and histograms alone, for a whole run or for a range of it.
import { byName } from '../core/maps.ts';
import type { Tags } from '../core/metric.ts';
import { sumOf } from '../core/numbers.ts';
import type { StepSummary, Tables, VisitsSummary } from '../core/summary.ts';
import { PROTOCOLS } from '../protocols/index.ts';
import type { SummaryContext } from '../protocols/common/protocol.ts';
import { defaultSummary, summarizeTraffic } from '../protocols/common/summary.ts';
import { FINISHED_VISITS, VITALS } from './builtin.ts';
import { CALL_KINDS } from './registry.ts';
import type { Totals } from './totals.ts';

interface TablesContext extends SummaryContext {
  scenarios: string[];
  /** Whether every visit that began in these totals has ended. */
  isOver: boolean;
}

export function finishedVisits(totals: Totals, tags: Tags = {}): number {
  return sumOf(FINISHED_VISITS, (metric) => totals.count(metric, tags));
}

/** The median time of the visits that passed. Null in a stored run that did not time them apart from the others. */
export function medianPassedMs(totals: Totals): number | null {
  const haveAllPassed = totals.count('visit') === totals.count('visit.passed');
  return totals.timing(haveAllPassed ? 'visit' : 'visit.passedIn').p50;
}

export function summarizeVisits(totals: Totals, tags: Tags, isOver: boolean): VisitsSummary {
  const count = (outcome: string): number => totals.count(`visit.${outcome}`, tags);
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

function callsInStep(totals: Totals, inStep: Tags): StepSummary['calls'] {
  return CALL_KINDS.flatMap((kind) =>
    totals.values('name', `${kind.name}.calls`, inStep).map((name) => ({
      kind: kind.noun as StepSummary['calls'][number]['kind'],
      name,
      count: totals.count(`${kind.name}.calls`, { ...inStep, name }),
    })),
  );
}

function summarizeSteps(totals: Totals, scenario?: string): Record<string, StepSummary> {
  const names = ['step', 'step.untimed'].flatMap((metric) => totals.values('name', metric, { scenario }));
  const spoken = PROTOCOLS.flatMap(({ name, hasMessages }) =>
    hasMessages && totals.has(`${name}.messages`) ? name : [],
  );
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
      ...(totals.has('step.network', tags) && { network: totals.timing('step.network', tags) }),
      driverClock: totals.count('step.driverClock', tags),
      calls: callsInStep(totals, inStep),
      ...byName(spoken, (protocol) => summarizeTraffic(totals, protocol, inStep)),
    };
  });
}

function summarizePageErrors(totals: Totals): Tables['pageErrors'] {
  return (['page', 'console'] as const)
    .flatMap((kind) =>
      totals
        .values('name', `${kind}.errors`)
        .map((message) => ({ kind, message, count: totals.count(`${kind}.errors`, { name: message }) })),
    )
    .sort((a, b) => b.count - a.count);
}

function summarizeDeliveries(totals: Totals): Pick<Tables, 'deliveries'> {
  const names = ['delivery.sent', 'delivery', 'delivery.missed'].flatMap((metric) =>
    totals.values('name', metric),
  );
  if (names.length === 0) return {};
  const { max: doubtMs } = totals.timing('delivery.clockDoubt');
  return {
    deliveries: byName(names, (name) => ({
      sent: totals.count('delivery.sent', { name }),
      received: totals.count('delivery.received', { name }),
      missed: totals.count('delivery.missed', { name }),
      time: totals.timing('delivery', { name }),
      // The sender's clock may be wrong one way, and the receiver's the other.
      ...(doubtMs !== null && { clockDoubtMs: 2 * doubtMs }),
    })),
  };
}

function summarizeGroups(totals: Totals): Pick<Tables, 'groups'> {
  const unfilled = totals.count('group.remainder') + totals.count('visit.released', { detail: 'unfilled' });
  if (!totals.has('group.formed') && !totals.has('group.wait') && unfilled === 0) return {};
  return {
    groups: {
      formed: totals.count('group.formed'),
      broken: totals.count('group.broken'),
      wait: totals.timing('group.wait'),
      ...(unfilled > 0 && { unfilled }),
    },
  };
}

export function tablesOf(totals: Totals, context: TablesContext): Tables {
  const { scenarios, isOver } = context;
  const ofProtocols = PROTOCOLS.map(
    (protocol) => protocol.summarize?.(totals, context) ?? defaultSummary(protocol, totals),
  );
  const vitals = Object.entries(VITALS).filter(([, { name }]) => totals.has(name));
  return {
    visits: summarizeVisits(totals, {}, isOver),
    steps: summarizeSteps(totals),
    scenarios: byName(scenarios, (scenario) => ({
      visits: summarizeVisits(totals, { scenario }, isOver),
      steps: summarizeSteps(totals, scenario),
    })),
    ...(Object.assign({}, ...ofProtocols) as Pick<Tables, 'http'>),
    vitals: Object.fromEntries(vitals.map(([key, { name }]) => [key, totals.timing(name)])),
    ...(totals.has('video.startup') && {
      video: { startup: totals.timing('video.startup'), stalls: totals.timing('video.stall') },
    }),
    ...(totals.has('audit.saved') && {
      audit: byName(totals.values('name', 'audit.saved'), (name) => ({
        saved: totals.count('audit.saved', { name }),
        lost: totals.count('audit.lost', { name }),
        duplicated: totals.count('audit.duplicated', { name }),
      })),
    }),
    ...summarizeDeliveries(totals),
    ...summarizeGroups(totals),
    pageErrors: summarizePageErrors(totals),
    metrics: {
      counts: byName(totals.values('name', 'custom.count'), (name) => totals.count('custom.count', { name })),
      times: byName(totals.values('name', 'custom.time'), (name) => totals.timing('custom.time', { name })),
    },
  };
}
