// A server that has used up its CPU: one thread, one process of a cluster, a cgroup's limit or a whole host.
import type { Finding } from '../../core/diagnosis.ts';
import type { ProfileSummary, ProfileView } from '../../core/probes.ts';
import { isNode, isPython } from '../../core/programs.ts';
import { formatMs, formatPercent, plural } from '../../core/format.ts';
import { COLD_SECONDS, type RunHistory } from './run-history.ts';
import { cpuUse, FULL, type Thread } from './fullness.ts';
import {
  hostBusy,
  peakProfile,
  programsOf,
  samplesWith,
  usageOf,
  type Server,
  type ServerUsage,
} from './servers.ts';
import { maxBy, lengthOf, meanOf, type Period } from './periods.ts';
import { during, levels, listed, NEEDS_INSPECTOR, sentences, share } from './words.ts';

/** With no slowdown to go by, a server must be this full for this long. */
const PLAINLY_FULL = 85;
const FULL_SECONDS = 5;
/** On a host this busy, a process waits for a core before it has filled one. */
const CROWDED = 0.9;
/** A thread that does less than this is not short of CPU, unless it is starved. */
const WORKING = 15;
/** A starved thread gets a little CPU, and waits for a core nearly all the rest of the time. */
const STARVED = { working: 3, wanted: 90 };

function isCrowded(usage: ServerUsage): boolean {
  return (hostBusy(usage) ?? 0) >= CROWDED;
}

/** Percent of the time in which its fullest thread waited for a core. */
function queuedOf({ limit, threads }: ServerUsage): number | undefined {
  return limit === 'thread' ? threads[0]?.queued : undefined;
}

/** The wait for a core, as a share of the time spent running. It grows with the chance that every core is taken. */
function guessedWait(usage: ServerUsage): number {
  if (isCrowded(usage)) return 0.75;
  const cores = usage.samples.at(-1)?.host?.cores;
  return usage.limit === 'thread' && cores ? 0.5 * (hostBusy(usage) ?? 0) ** cores : 0;
}

/** In percent, how full a server was of the CPU that other processes left it. Where the wait for a core is unknown, it is guessed. */
export function pressure(usage: ServerUsage): number {
  const full = usage.full ?? 0;
  const wanted = full + (queuedOf(usage) ?? full * guessedWait(usage));
  return full >= WORKING || (full >= STARVED.working && wanted >= STARVED.wanted) ? wanted : full;
}

/** Under `meteor run` the app's tree holds the database too. Of two probes that are as full, the narrower is meant. */
function fullest(usages: ServerUsage[], percent = pressure): ServerUsage | undefined {
  return maxBy(usages, (usage) => percent(usage) - Math.min(5, usage.samples[0]?.processes?.length ?? 1));
}

/** The server whose CPU held back the slow responses of a period. */
export function limitAmong(usages: ServerUsage[]): ServerUsage | undefined {
  return fullest(usages.filter((usage) => pressure(usage) >= FULL));
}

function tenthOf(period: Period): number {
  return Math.max(FULL_SECONDS, Math.round(lengthOf(period) / 10));
}

/** The server under the most pressure, in its worst tenth of the run after a cold start. The tenths tried overlap by half. */
export function busiest(history: RunHistory, servers: Server[]): ServerUsage | undefined {
  const from = Math.max(history.whole.from, COLD_SECONDS);
  const { to } = history.whole;
  const length = tenthOf({ from, to });
  const periods: Period[] = [];
  for (let end = to; end - length >= from; end -= Math.floor(length / 2))
    periods.push({ from: end - length, to: end });
  if (to - from >= length) periods.push({ from, to: from + length });
  return fullest(
    servers.flatMap((server) => periods.flatMap((period) => usageOf(history, server, period) ?? [])),
  );
}

/** The tenth of the run in which a server used most CPU. Every second is tried as its start. */
function fullestTenth(history: RunHistory, server: Server): Period | undefined {
  const { from, to } = history.whole;
  const length = tenthOf(history.whole);
  const shares = new Array<number>(to).fill(0);
  for (const sample of samplesWith(history, server, history.whole, 'cpuMs')) {
    const use = cpuUse([sample]);
    const seconds = Math.max(1, Math.round(sample.overMs / 1000));
    shares.fill(use?.full ?? use?.cpu ?? 0, Math.max(0, sample.second + 1 - seconds), sample.second + 1);
  }
  const totals = [0];
  for (const one of shares) totals.push((totals.at(-1) ?? 0) + one);
  const starts = Array.from({ length: Math.max(0, to - from - length + 1) }, (_, index) => from + index);
  const start = maxBy(starts, (second) => (totals[second + length] ?? 0) - (totals[second] ?? 0));
  return start === undefined ? undefined : { from: start, to: start + length };
}

/** The highest share of its CPU that any server used over a tenth of the run, the cold start included. */
export function peakUsage(history: RunHistory, servers: Server[]): ServerUsage | undefined {
  const usages = servers.flatMap((server) => {
    const period = fullestTenth(history, server);
    return (period && usageOf(history, server, period)) ?? [];
  });
  return fullest(usages, ({ full }) => full ?? 0);
}

export function isPlainlyFull(usage: ServerUsage): boolean {
  return pressure(usage) >= PLAINLY_FULL;
}

/** The other workers of a cluster, if they had little to do. They are siblings: `npm start` and its app are no cluster. */
function idlePeers({ limit, threads: [hot, ...others] }: ServerUsage): Thread[] | undefined {
  if (!hot?.parent || limit !== 'thread') return undefined;
  const peers = others.filter(({ name, parent }) => name === hot.name && parent === hot.parent);
  return (meanOf(peers, ({ full }) => full) ?? Infinity) <= hot.full / 2 ? peers : undefined;
}

function growthSentence({ difference }: ProfileView): string | undefined {
  const [first] = difference?.functions ?? [];
  if (!first || first.after - first.before < 5) return undefined;
  const { name, location, before, after } = first;
  return `From light load to the peak, ${name}${location && ` (${location})`} grew most: from ${formatPercent(before)} to ${formatPercent(after)} of the time.`;
}

function ownerSentence(
  name: string,
  { owners: [owner], functions: [hottest], busyMs }: ProfileSummary,
): string | undefined {
  if (!owner || owner.kind === 'unknown') return undefined;
  const where = owner.kind === 'app' ? 'its own code' : owner.name;
  const part = (ms: number): string => formatPercent((100 * ms) / busyMs);
  const isOne = hottest?.owner.name === owner.name && hottest.ms >= owner.ms / 2 && hottest.location !== '';
  return `${part(owner.ms)} of ${name}'s CPU was in ${where}${isOne ? `, ${part(hottest.ms)} in ${hottest.name}` : ''}.`;
}

/** Where a server's CPU went, and what a visit costs it. */
export function costs(history: RunHistory, usage: ServerUsage): string[] {
  const { name } = usage.server;
  const profile = peakProfile(history, usage);
  const perVisit = history.measured.probes[name]?.cpuMsPerVisit;
  return sentences(
    profile?.peak && ownerSentence(name, profile.peak),
    typeof perVisit === 'number' && `Each visit costs ${name} ${formatMs(perVisit)} of CPU.`,
  );
}

function queuedClause(usage: ServerUsage): string {
  const queued = queuedOf(usage) ?? 0;
  return queued >= WORKING ? ` and waited for a core ${formatPercent(queued)} of the time,` : '';
}

function hostClause(usage: ServerUsage): string {
  const busy = hostBusy(usage);
  const cores = usage.samples.at(-1)?.host?.cores;
  if (busy === undefined || cores === undefined || (usage.limit === 'cores' && !isCrowded(usage))) return '';
  if (isCrowded(usage) || queuedClause(usage))
    return `${queuedClause(usage)} on a host that was ${formatPercent(100 * busy)} busy`;
  const idle = Math.round(cores * (1 - busy));
  return idle < 1 ? '' : ` while ${plural(idle, 'core')} ${idle === 1 ? 'was' : 'were'} idle`;
}

export function hostEvidence(usage: ServerUsage): string[] {
  const { server, samples } = usage;
  const steal = meanOf(samples, ({ host }) => host?.steal) ?? 0;
  const throttled = meanOf(samples, ({ limit }) => limit?.throttled) ?? 0;
  const rivals = samples[0]?.host?.local ? 'The generator and other processes' : 'Other processes';
  return sentences(
    isCrowded(usage) &&
      `${rivals} shared ${server.name}'s cores, which were ${formatPercent(100 * (hostBusy(usage) ?? 0))} busy. On a host of its own it may hold more.`,
    steal >= 0.05 && `The hypervisor gave ${formatPercent(100 * steal)} of the host's time to others.`,
    throttled >= 0.05 && `Its cgroup was throttled in ${formatPercent(100 * throttled)} of its periods.`,
  );
}

/** The probe that would say what a full server spends its CPU on. */
function nextProbe(history: RunHistory, { server, threads: [thread] }: ServerUsage): string | undefined {
  const hasMongoProbe = Object.values(history.fold.run.plan.probes).some(({ kind }) => kind === 'mongodb');
  if (!hasMongoProbe && programsOf(history, server).some((name) => name === 'mongod'))
    return 'Add --probe db=mongodb://127.0.0.1:27017 to see which query it works on.';
  if (isNode(thread?.name ?? '') && !server.probes[1]) return `${NEEDS_INSPECTOR} to see where the CPU goes.`;
  if (isPython(thread?.name ?? ''))
    return 'To see which function it is, install py-spy (pip install py-spy) and run the app on this machine. More processes would hold more users.';
  return undefined;
}

function remedy(history: RunHistory, usage: ServerUsage, isProfiled: boolean): string {
  const { limit, server } = usage;
  const probe = isProfiled ? undefined : nextProbe(history, usage);
  if (probe && limit !== 'cgroup') return probe;
  if ((usage.full ?? 0) < FULL) return `Give ${server.name} a host of its own, or more cores, and run again.`;
  if (limit === 'cgroup')
    return 'Raise the CPU limit and run again: if that is the cause, the app holds more users.';
  if (isProfiled)
    return 'Make the top of the peak profile cheaper, or run more processes, and compare the two runs.';
  return `Give ${server.name} less to do or more CPU, and run again: if this is the cause, the app holds more users.`;
}

/** `calm` is when responses were quick, if they ever were. */
export function cpuFinding(
  history: RunHistory,
  usage: ServerUsage,
  others: ServerUsage[],
  calm?: Period,
): Finding {
  const { server, period, limit, threads } = usage;
  const { name } = server;
  const peers = idlePeers(usage);
  const profile = peakProfile(history, usage);
  const before = calm && lengthOf(calm) > 0 ? usageOf(history, server, calm) : undefined;
  const rest = others.length > 0 ? `; ${levels(others)}` : '';
  const evidence = sentences(
    `In all, ${name} used ${formatPercent(usage.cpu)} of one core ${during(history, period)}.`,
    limit === 'thread' &&
      `${threads[0]?.name} runs on one thread at a time, so it is full at 100% of one core, however many there are.`,
    limit === 'thread' &&
      threads.length > 1 &&
      `By process: ${listed(
        threads.map(({ pid, full }) => `pid ${pid} at ${formatPercent(full)}`),
        6,
      )}.`,
    limit === 'assumed' && `The probe does not say how many cores ${name} can use. One is assumed.`,
    before &&
      pressure(before) < pressure(usage) - 10 &&
      `It was at ${share(before)} while responses were quick. That CPU and response time rose together is a correlation.`,
    ...hostEvidence(usage),
    ...costs(history, usage),
    profile && growthSentence(profile),
  );
  if (!peers)
    return {
      kind: 'cpu',
      probe: name,
      text: `${name} was at ${share(usage)}${hostClause(usage)}${rest}.`,
      evidence,
      next: remedy(history, usage, profile !== undefined),
    };
  return {
    kind: 'hot-process',
    probe: name,
    text: `One of ${name}'s processes was at ${share(usage)}${queuedClause(usage)} while ${peers.length === 1 ? 'its sibling was' : `its ${peers.length} siblings were`} at ${formatPercent(peers[0]?.full ?? 0)} or less${rest}.`,
    evidence,
    next: 'See how the load is balanced: by client address, all the users of one generator go to one worker. If those processes are no cluster, run more of the full one.',
  };
}
