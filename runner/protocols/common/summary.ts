// The parts of a summary that are alike for every protocol.
import { byName } from '../../core/maps.ts';
import type { MetricReader, Tags } from '../../core/metric.ts';
import { round } from '../../core/numbers.ts';
import type { CallSummary, Flow, Tables, Traffic } from '../../core/summary.ts';
import type { CallKind, Protocol } from './protocol.ts';

/** A protocol's part of the summary, where it has no `summarize` of its own. */
type DefaultSummary = Record<string, Record<string, CallSummary> | undefined> & { traffic?: Traffic };

export function countsByDetail(metrics: MetricReader, metric: string, tags: Tags): Record<string, number> {
  return byName(metrics.values('detail', metric, tags), (detail) =>
    metrics.count(metric, { ...tags, detail }),
  );
}

/** A protocol's messages and bytes in each direction, divided by `per`. */
export function summarizeTraffic(metrics: MetricReader, protocol: string, tags: Tags = {}, per = 1): Traffic {
  const flow = (detail: string): Flow => ({
    messages: round(metrics.count(`${protocol}.messages`, { ...tags, detail }) / per),
    bytes: round(metrics.count(`${protocol}.bytes`, { ...tags, detail }) / per),
  });
  return { sent: flow('sent'), received: flow('received') };
}

/** The calls of one kind, by name. */
export function summarizeCalls(metrics: MetricReader, { name: kind }: CallKind): Record<string, CallSummary> {
  // A time range may hold the end of a call and not its start.
  const names = new Set([...metrics.values('name', `${kind}.calls`), ...metrics.values('name', kind)]);
  return byName([...names], (name) => ({
    calls: metrics.count(`${kind}.calls`, { name }),
    errors: metrics.count(`${kind}.errors`, { name }),
    errorCodes: countsByDetail(metrics, `${kind}.errors`, { name }),
    unanswered: metrics.count(`${kind}.unanswered`, { name }),
    ...(metrics.has(`${kind}.cancelled`, { name }) && {
      cancelled: metrics.count(`${kind}.cancelled`, { name }),
    }),
    duration: metrics.timing(kind, { name }),
  }));
}

/** Nothing if the run did not speak the protocol. */
export function defaultSummary(protocol: Protocol, metrics: MetricReader): Partial<Tables> {
  const hasTraffic = metrics.has(`${protocol.name}.messages`);
  const hasCalls = protocol.calls.some(({ name }) => metrics.has(`${name}.calls`) || metrics.has(name));
  if (!hasTraffic && !hasCalls) return {};
  return {
    [protocol.name]: {
      ...Object.fromEntries(protocol.calls.map((kind) => [kind.plural, summarizeCalls(metrics, kind)])),
      ...(hasTraffic && { traffic: summarizeTraffic(metrics, protocol.name) }),
    },
  };
}

/** What `summary.json` has under a protocol's name. */
export function partOf(protocol: Protocol, tables: Tables): DefaultSummary | undefined {
  return (tables as object as Record<string, DefaultSummary | undefined>)[protocol.name];
}

/** The calls of one kind in a summary, by name. */
export function callsIn(protocol: Protocol, kind: CallKind, tables: Tables): Record<string, CallSummary> {
  return kind.callsIn?.(tables) ?? partOf(protocol, tables)?.[kind.plural] ?? {};
}
