// A finding that tells more exactly what held the app back takes the place of the plain answer.
import type { Finding } from '../../core/diagnosis.ts';
import { causesOf } from './causes.ts';
import { strainOf } from './strain.ts';
import { hasSettled, memoryDrift, responseDrift } from './drift.ts';
import { usagesIn, type Limit } from './limit.ts';
import { nagleFinding } from './nagle.ts';
import { outagesOf } from './outages.ts';
import { lengthOf } from './periods.ts';
import { filesShortage, gcShortage } from './resources.ts';
import type { RunHistory } from './run-history.ts';
import type { Server } from './servers.ts';
import { keptSessions } from './sessions.ts';
import type { SlowPeriod } from './slowdown.ts';
import { isIdle } from './waiting.ts';
import { sentences } from './words.ts';

/** The most that a stall of 40 ms can add to a step of a few calls. */
const STALLS_MS = 150;

const CHANGE_FIRST = 'The first finding is the likely reason. Make its change, and run again.';

interface Answer {
  limit: Limit;
  others: Finding[];
}

function withSymptoms(
  history: RunHistory,
  servers: Server[],
  plain: Limit,
  slowPeriod: SlowPeriod | undefined,
): Answer {
  const constant = history.steady();
  const steady = constant && hasSettled(history, constant) ? constant : undefined;
  const files = servers.flatMap((server) => filesShortage(history, server) ?? []);
  const pauses = servers.flatMap((server) => gcShortage(history, server) ?? []);
  const drift = steady && responseDrift(history, servers, steady);
  const usages = usagesIn(history, servers, history.whole);
  const nagle = usages.every(isIdle) ? nagleFinding(history, usages) : undefined;
  const others = [
    ...[...files, ...pauses].map(({ finding }) => finding),
    ...servers.flatMap((server) => keptSessions(history, server, slowPeriod !== undefined) ?? []),
    ...[drift, nagle].flatMap((finding) => finding ?? []),
    ...servers.flatMap((server) => (steady && memoryDrift(history, server, steady)) ?? []),
  ];

  const isFull = typeof plain.finding?.probe === 'string' && plain.bottleneck !== 'none';
  const instead = (finding: Finding, bottleneck: string, lead = slowPeriod ? plain.lead : ''): Answer => ({
    limit: {
      bottleneck,
      lead,
      finding,
      more: isFull ? sentences(plain.finding?.kind === 'cpu' && plain.finding.text, ...plain.more) : [],
      open: [],
    },
    others: [
      ...(plain.finding?.probe ? [plain.finding] : []),
      ...others.filter((other) => other !== finding),
    ],
  });
  const shortage = [...files, ...pauses].find(
    ({ isLimit, finding }) =>
      isLimit && (finding.kind === 'files' || !isFull || finding.probe === plain.bottleneck),
  )?.finding;
  if (shortage?.probe) return instead(shortage, shortage.probe);
  if (drift && (isFull || drift.probe))
    return instead(drift, isFull ? plain.bottleneck : (drift.probe ?? ''), '');
  if (drift && !slowPeriod)
    return instead(drift, usages.length > 0 && usages.every(isIdle) ? 'waiting' : 'unknown');
  const isOnlyStall = slowPeriod
    ? slowPeriod.slowMs - slowPeriod.calmMs <= STALLS_MS
    : plain.bottleneck !== 'waiting';
  if (nagle && !isFull && isOnlyStall) return instead(nagle, 'waiting', '');
  return { limit: plain, others };
}

function withCauses(
  history: RunHistory,
  servers: Server[],
  answer: Answer,
  slowPeriod: SlowPeriod | undefined,
): Answer {
  const { limit, others } = answer;
  const [cause, ...more] = causesOf(history, servers, strainOf(history, servers, slowPeriod));
  if (!cause) return answer;
  const further = more.map(({ finding }) => finding);
  // A lack of files, or load that is badly spread, holds the app back whatever its code does.
  if (limit.finding?.kind === 'files' || limit.finding?.kind === 'hot-process')
    return { limit, others: [cause.finding, ...further, ...others] };
  // On a full server all calls queue.
  if (cause.finding.kind === 'blocking-call' && limit.finding?.probe) return answer;
  // Where servers share a host, the one with the cause leaves the others short of CPU.
  const kept = [limit.finding ?? [], ...others]
    .flat()
    .filter(({ kind, probe }) => kind !== 'waiting' && (kind !== 'cpu' || probe === cause.server));
  const unnamed = cause.finding.kind === 'large-subscription' ? 'unknown' : 'waiting';
  return {
    limit: {
      bottleneck: limit.bottleneck === 'none' ? 'none' : (cause.server ?? unnamed),
      lead: limit.lead,
      finding: cause.finding,
      more: sentences(kept.find(({ kind }) => kind === 'cpu')?.text),
      open: [],
    },
    others: [...further, ...kept.map((one) => (one.kind === 'cpu' ? { ...one, next: CHANGE_FIRST } : one))],
  };
}

function withOutages(
  history: RunHistory,
  servers: Server[],
  answer: Answer,
  slowPeriod: SlowPeriod | undefined,
): Answer {
  const outages = outagesOf(history, servers);
  const [outage] = outages;
  if (!outage) return answer;
  const { limit, others } = answer;
  const findings = outages.map(({ finding }) => finding);
  const { period } = outage;
  // A slowdown that is little more than the outage needs no other cause.
  const isAll = !slowPeriod || lengthOf(slowPeriod.period) <= 2 * lengthOf(period) + 5;
  const hasCause = limit.finding !== undefined && !['waiting', 'cpu'].includes(limit.finding.kind);
  if (outage.finding.kind === 'freeze' && (hasCause || !isAll) && limit.finding?.probe)
    return { limit, others: [...findings, ...others] };
  const kept = limit.finding && (hasCause || (!isAll && limit.finding.probe)) ? [limit.finding] : [];
  return {
    limit: {
      bottleneck: outage.finding.probe ?? 'unknown',
      lead: isAll ? '' : limit.lead,
      finding: outage.finding,
      more: [],
      open: [],
    },
    others: [...findings.slice(1), ...kept, ...others],
  };
}

export function refineLimit(
  history: RunHistory,
  servers: Server[],
  plain: Limit,
  slowPeriod: SlowPeriod | undefined,
): Answer {
  const symptoms = withSymptoms(history, servers, plain, slowPeriod);
  return withOutages(history, servers, withCauses(history, servers, symptoms, slowPeriod), slowPeriod);
}
