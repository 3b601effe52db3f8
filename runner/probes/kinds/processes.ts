// Samples process trees, cgroups and containers, on this machine or over ssh.
import { UsageError } from '../../core/errors.ts';
import { MAX_PROCESSES, type ProbeSample, type ProcessSample, type ProbeTarget } from '../../core/probes.ts';
import { forwarderIn, hasInterpreterLock, hasOneWorkingThread, isPython } from '../../core/programs.ts';
import { limitFiles, limitSample, memberFiles, usageFiles, usedMs } from '../hosts/cgroups.ts';
import { HOST_FILES, hostCounters, hostSample, type HostCounters } from '../hosts/host-load.ts';
import type { Host } from '../hosts/host.ts';
import { localHost } from '../hosts/local.ts';
import { parseStat, ProcessReader, type ProcessInfo, type Snapshot } from '../hosts/processes.ts';
import { counterDelta, omitUnmeasured } from '../hosts/figures.ts';
import { pySpy } from './py-spy.ts';
import type { Connect, ProbeContext, ProbeSource, Profiler } from './source.ts';
import { listedMembers, locate, notFound, type LocatedTarget } from '../hosts/targets.ts';
import { ProcessTree } from '../hosts/tree.ts';

/** With more CPU than this, a process with an interpreter's lock is running code that does without it. */
const LOCKED_CORES = 1.25;

const mainThreadFile = (pid: number): string => `/proc/${pid}/task/${pid}/stat`;
const schedulerFile = (pid: number): string => `/proc/${pid}/task/${pid}/schedstat`;
const limitsFile = (pid: number): string => `/proc/${pid}/limits`;
const total = (values: number[]): number => values.reduce((a, b) => a + b, 0);

interface HostReading extends Snapshot {
  counters: HostCounters;
}

export class ProcessSource implements ProbeSource {
  profiler: Profiler | undefined;
  private readonly reader: ProcessReader;
  private readonly tree = new ProcessTree();
  private programs = new Map<number, string>();
  private titles = new Map<number, string | undefined>();
  private found: LocatedTarget | undefined;
  private last: HostReading | undefined;

  constructor(
    private readonly host: Host,
    private readonly target: ProbeTarget,
    private readonly context: ProbeContext,
  ) {
    this.reader = new ProcessReader(host);
  }

  async read(): Promise<ProbeSample | undefined> {
    const { host, tree, target } = this;
    this.found ??= await locate(host, target);
    const { found } = this;
    if (!found) throw notFound(target);
    const { cgroup, isWhole } = found;
    const snapshot = await this.reader.read(found.roots, [
      ...HOST_FILES,
      ...limitFiles(cgroup),
      ...(isWhole ? [...usageFiles(cgroup), ...memberFiles(cgroup)] : []),
      ...new Set(
        [...found.roots, ...tree.members.keys()].flatMap((pid) => [mainThreadFile(pid), schedulerFile(pid)]),
      ),
    ]);
    const before = this.last;
    const after = { ...snapshot, counters: hostCounters(host, snapshot.texts) };
    this.last = after;
    if (isWhole)
      found.roots = [
        ...new Set([
          ...found.roots.filter((pid) => after.table.has(pid)),
          ...listedMembers(cgroup, after.texts),
        ]),
      ];

    // An app may run in the very process that called `run()`; the workers under it are not the app.
    const treeMs = tree.update(after.table, found.roots, host.local ? this.context.workerPids : []);
    this.reader.ignore([...after.table.keys()].filter((pid) => !tree.members.has(pid)));
    const alive = [...tree.members.values()].filter(({ memory }) => memory > 0);
    // What has taken over a port is found by connecting again. Orphans of the old server must not stand in for it.
    const isListening = target.kind !== 'port' || alive.some(({ pid }) => found.roots.includes(pid));
    if (alive.length === 0 || !isListening) throw notFound(target);
    await this.learnPrograms(alive);
    if (!before) {
      this.warnOfForwarder(found);
      const hasPython = host.local && [...this.programs.values()].some(isPython);
      if (hasPython) this.profiler = await pySpy(() => this.busiestPython(), this.context.signal);
      return undefined;
    }

    const processes = alive
      .map((process) => this.processSample(process, before, after))
      .sort((a, b) => b.cpuMs - a.cpuMs || b.memory - a.memory);
    return omitUnmeasured<ProbeSample>({
      overMs: Math.round(after.atMs - before.atMs),
      cpuMs: isWhole ? counterDelta(usedMs(cgroup, before.texts), usedMs(cgroup, after.texts)) : treeMs,
      memory: total(alive.map(({ memory }) => memory)),
      processes: processes.slice(0, MAX_PROCESSES),
      limit: limitSample(cgroup, before.texts, after.texts),
      host: hostSample(before.counters, after.counters, host.local),
      ...(await this.openFiles(alive.map(({ pid }) => pid))),
    });
  }

  private async learnPrograms(alive: ProcessInfo[]): Promise<void> {
    // A child may run another program after it was first seen, and then has another title too.
    const isKnown = ({ pid, title }: ProcessInfo): boolean =>
      this.programs.has(pid) && this.titles.get(pid) === title;
    const learnt = await this.host.programs(alive.filter((one) => !isKnown(one)).map(({ pid }) => pid));
    this.programs = new Map(
      alive.map((one) => [
        one.pid,
        (isKnown(one) ? this.programs : learnt).get(one.pid) ?? one.title ?? 'process',
      ]),
    );
    this.titles = new Map(alive.map(({ pid, title }) => [pid, title]));
  }

  /** By CPU time since they began. */
  private busiestPython(): number {
    const pythons = [...this.tree.members.values()].filter(({ pid }) =>
      isPython(this.programs.get(pid) ?? ''),
    );
    return pythons.sort((a, b) => b.cpuMs - a.cpuMs)[0]?.pid ?? 0;
  }

  private warnOfForwarder({ roots: [root = 0] }: LocatedTarget): void {
    const forwarder = this.target.kind === 'port' && forwarderIn(this.programs.get(root) ?? '');
    if (forwarder)
      this.context.warn(`samples ${forwarder}, and not the app that it passes connections on to`);
  }

  private processSample(
    { pid, parent, memory, threads }: ProcessInfo,
    before: HostReading,
    after: HostReading,
  ): ProcessSample {
    const name = this.programs.get(pid) ?? 'process';
    const cpuMs = this.tree.ownMs.get(pid) ?? 0;
    if (threads !== 1 && !hasOneWorkingThread(name)) {
      const isLocked = hasInterpreterLock(name) && cpuMs <= LOCKED_CORES * (after.atMs - before.atMs);
      return { pid, parent, name, cpuMs, memory, ...(isLocked && { maxCores: 1 }) };
    }
    const [from, to] = [before, after].map(
      ({ texts }) => parseStat(texts.get(mainThreadFile(pid)), 0)?.cpuMs,
    );
    const mainThreadMs = counterDelta(from, to);
    const [queuedBefore, queued] = [before, after].map(({ texts }) =>
      Math.round(Number(texts.get(schedulerFile(pid))?.split(' ')[1]) / 1e6),
    );
    const queuedMs = counterDelta(queuedBefore, queued);
    return { pid, parent, name, cpuMs, memory, maxCores: 1, ...omitUnmeasured({ mainThreadMs, queuedMs }) };
  }

  private async openFiles(pids: number[]): Promise<Pick<ProbeSample, 'files' | 'sockets'>> {
    const [descriptors, { texts }] = await Promise.all([
      this.host.descriptors(pids),
      this.host.read(pids.map(limitsFile)),
    ]);
    const [fullest] = [...descriptors]
      .map(([pid, { open }]) => ({
        open,
        limit: Number(/^Max open files +(\d+)/m.exec(texts.get(limitsFile(pid)) ?? '')?.[1] ?? Infinity),
      }))
      .sort((a, b) => b.open / b.limit - a.open / a.limit);
    if (!fullest) return {};
    return {
      files: omitUnmeasured(fullest),
      sockets: total([...descriptors.values()].map(({ sockets }) => sockets)),
    };
  }
}

export const connectLocal: Connect<ProbeTarget> = (target, context) => {
  if (process.platform !== 'linux') {
    if (target.kind === 'cgroup' || target.kind === 'container')
      throw new UsageError(
        `only Linux shows a ${target.kind}'s CPU`,
        'sample the app with inspect://, a Prometheus endpoint or ssh://',
      );
    context.warn(
      'lacks open files, network bytes, steal and the CPU of children that have exited, which only Linux tells',
    );
  }
  return new ProcessSource(localHost, target, context);
};

export const connectServer: Connect<unknown> = (_, context) => {
  if (context.serverPid) return connectLocal({ kind: 'pid', pid: context.serverPid }, context);
  throw new UsageError(
    'busload did not start a server',
    'give the config a "server", or sample one that already runs with port:3000',
  );
};
