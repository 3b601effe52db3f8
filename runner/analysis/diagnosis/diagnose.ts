// Puts the findings together into one answer. Each finding's rule is in its own file.
import type { Fold } from '../../metrics/fold.ts';
import type { Diagnosis, Finding, Slowdown } from '../../core/diagnosis.ts';
import type { FailedCalls, Measurements } from '../../core/summary.ts';
import { formatMs, formatPercent, plural } from '../../core/format.ts';
import { poolTimes, RunHistory } from './run-history.ts';
import { curveOf } from './curve.ts';
import { laggingDelivery, missDoubt } from './deliveries.ts';
import { disruptionLimit, undisruptedParts } from './disruptions.ts';
import { failureDoubt, failureSentences } from './failures.ts';
import { fanOut } from './fan-out.ts';
import { limitOf, usagesIn } from './limit.ts';
import { MAX_OPERATIONS_PER_ROLE, ROLES, type TimedOperation } from '../../metrics/observations.ts';
import { refineLimit } from './refine.ts';
import { serversOf, type Server } from './servers.ts';
import { MIN_SAMPLES, slowPeriodsOf, type SlowPeriod } from './slowdown.ts';
import { maxBy } from './periods.ts';
import { sumOf } from '../../core/numbers.ts';
import { levels, listed, sentences } from './words.ts';

/** What users waited for most often: a step if one has enough times, and else a call. */
function mainOperation(history: RunHistory): TimedOperation | undefined {
  const count = ({ times }: TimedOperation): number => sumOf(times, (one) => one?.count ?? 0);
  const best = ROLES.flatMap((role) => maxBy(history.operationsOf(role), count) ?? []);
  return best.find((operation) => count(operation) >= MIN_SAMPLES) ?? best[0];
}

function generatorRemedy({ mostUsers, measured }: RunHistory, isShared: boolean): string {
  const { capacity } = measured.generator;
  if (capacity !== null && capacity > 1.5 * mostUsers)
    return 'Its own work does not explain that. See what else uses this machine, and whether the journey blocks, and run again.';
  const fewer =
    capacity === null || capacity >= mostUsers ? 'fewer users' : `up to about ${plural(capacity, 'user')}`;
  return `Send ${fewer} from this machine, ${isShared ? 'move the app to another' : 'add machines'}, or make the journey cheaper.`;
}

function generatorFinding(history: RunHistory, servers: Server[]): Finding {
  const { saturatedSeconds, cores, cpu, loopDelay } = history.measured.generator;
  const usages = usagesIn(history, servers, history.whole);
  const isShared = usages.some(({ samples, cpu }) => samples[0]?.host?.local && cpu >= 50);
  return {
    kind: 'generator',
    probe: null,
    text: `The generator was saturated for ${saturatedSeconds} s, so the times are partly its own and say nothing sure about the app.`,
    evidence: sentences(
      cpu.mean !== null &&
        `It used ${formatPercent(cpu.mean)} of one core, and may use ${plural(cores, 'core')}.`,
      loopDelay.count > 0 && `Its workers' timers ran ${formatMs(loopDelay.p95)} late at p95.`,
      usages.length > 0 &&
        `Over the run, ${levels(usages)}${isShared ? ', on the same machine as the generator' : ''}.`,
    ),
    next: generatorRemedy(history, isShared),
  };
}

function slowdownOf(history: RunHistory, slowPeriod: SlowPeriod | undefined): Slowdown | null {
  if (slowPeriod?.usersBefore === undefined) return null;
  const { operation, of, users, period, calmMs, slowMs } = slowPeriod;
  const short = (ms: number): number => Number(ms.toPrecision(3));
  return {
    name: history.label(operation),
    users,
    second: period.from,
    of,
    calmMs: short(calmMs),
    slowMs: short(slowMs),
  };
}

function tailDoubt(history: RunHistory, main: TimedOperation): string | undefined {
  const period = { from: Math.max(history.whole.from, 5), to: history.whole.to };
  const times = history.times(main, period);
  const [usual = 0, rare = 0] = [50, 99].map((percent) => times.percentileOrZero(percent));
  const longMs = 100 + 10 * usual;
  if (times.count < 100 || rare < longMs) return undefined;
  const undisrupted = poolTimes(undisruptedParts(history, period).map((part) => history.times(main, part)));
  const next =
    undisrupted.percentileOrZero(99) < longMs
      ? 'That was during a disruption. A run without it would show what the load alone does.'
      : 'An inspect:// probe shows whether the app pauses.';
  return `One in a hundred of ${history.label(main)} took ${formatMs(rare)} or more, against a median of ${formatMs(usual)}. ${next}`;
}

export function diagnose(fold: Fold, measured: Measurements, failedCalls: FailedCalls[]): Diagnosis {
  const history = new RunHistory(fold, measured);
  const servers = serversOf(history);
  const main = mainOperation(history);
  const failures = failureSentences(history, failedCalls);
  if (measured.generator.saturated) {
    const finding = generatorFinding(history, servers);
    const curve = main ? curveOf(history, servers, main) : null;
    return {
      bottleneck: 'generator',
      text: [...failures, finding.text].join(' '),
      slowdown: null,
      findings: [finding],
      open: [],
      curve,
    };
  }

  const slowPeriods = slowPeriodsOf(history);
  const [slowPeriod] = slowPeriods;
  const plain = limitOf(history, servers, main, slowPeriods);
  const refined = refineLimit(history, servers, plain, slowPeriod);
  const disrupted = disruptionLimit(history, servers, refined.limit, slowPeriod);
  const limit = disrupted?.isCause ? disrupted.limit : refined.limit;
  // A full server is still worth knowing of, while "waiting" is what the disruption explains.
  const displaced =
    limit === refined.limit
      ? disrupted?.limit.finding
      : refined.limit.finding?.probe && refined.limit.finding;
  const others = [...(displaced ? [displaced] : []), ...refined.others];
  const fan = fanOut(history);
  const lag = laggingDelivery(history, slowPeriods);
  // Where only deliveries were slow, their lag says more than that the time went in waiting.
  const isOnlyLag =
    lag && limit.finding?.kind === 'waiting' && (slowPeriod?.operation.role ?? 'delivery') === 'delivery';
  const findings = [
    isOnlyLag ? undefined : limit.finding,
    lag,
    typeof fan === 'object' ? fan : undefined,
    ...others,
  ].flatMap((one) => one ?? []);
  // "Nothing slowed down" must not hide visits that failed, or answers that now and then take very long.
  const isClear = limit.bottleneck === 'none';
  const failed = isClear && failureDoubt(history, failedCalls);
  const missed = missDoubt(history);
  const tail = isClear && main && tailDoubt(history, main);
  const shown = slowPeriod?.operation ?? main;
  const later = slowPeriods.slice(1).map(({ operation }) => history.label(operation));
  if (limit.finding && later.length > 0) limit.finding.evidence.push(`${listed(later)} slowed too.`);
  return {
    bottleneck: failed || (isClear && missed) ? 'unknown' : limit.bottleneck,
    text: sentences(
      ...failures,
      limit.lead || undefined,
      limit.finding?.text,
      ...limit.more,
      findings.find((finding) => finding !== limit.finding && finding.kind !== 'cpu')?.text,
      missed && 'Some deliveries never came.',
    ).join(' '),
    slowdown: slowdownOf(history, slowPeriod),
    findings,
    open: sentences(
      ...limit.open,
      failed,
      missed,
      tail,
      typeof fan === 'string' && fan,
      history.observations.hasUnfollowed &&
        `Only the first ${MAX_OPERATIONS_PER_ROLE} steps and the first ${MAX_OPERATIONS_PER_ROLE} calls were followed. A run of fewer journeys would cover the rest.`,
    ),
    curve: shown ? curveOf(history, servers, shown) : null,
  };
}
