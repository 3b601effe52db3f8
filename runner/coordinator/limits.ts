// Whether this machine has the files and ports for a plan's protocol users, and how many workers they need.
import { readFileSync } from 'node:fs';
import { isIP } from 'node:net';
import { availableParallelism } from 'node:os';
import { UsageError } from '../core/errors.ts';
import { MAX_WORKERS, type Load, type Plan, type Scenario } from '../core/plan.ts';
import { targetsOf } from '../core/targets.ts';
import { localPorts, openFiles, WIDENED_PORTS, widenPorts } from '../probes/system-limits.ts';
import { arrivals } from '../schedule/arrivals.ts';
import { isClosed, isOpen } from '../schedule/loads.ts';
import { peakUsers } from '../schedule/users.ts';

export interface MachineLimits {
  filesPerProcess: number;
  portsPerAddress: number;
  /** Linux finds a free port at once only among the first half, or the first quarter if the address is chosen. */
  searchesForPorts: boolean;
  cores: number;
}

/** Open files that a worker needs for itself: modules, pipes and the journey's files. */
const RESERVED_FILES = 100;
/** A user who reconnects holds two sockets for a moment. */
const HEADROOM = 1.05;
/** HTTP connections for each user, beside its WebSocket. A browser opens up to six, but servers close idle ones within seconds. */
const HTTP_SOCKETS = 2;
const ASSUMED_VISIT_SECONDS = 30;
/** How long a port stays taken after this side closes its connection, as a visit does with its HTTP connections. */
const TIME_WAIT_MS = 60_000;
/** A fifth of the users that a core can carry at one call a second each, which leaves room for heavier journeys. */
const USERS_PER_CORE = 2000;
/** The default number of local ports on macOS and Windows, for a system that does not tell its own. */
const USUAL_PORTS = 16_384;

const formatUp = (count: number): string => Math.ceil(count).toLocaleString('en-US');

/** Empty if the file cannot be read. */
function readOrEmpty(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return '';
  }
}

function localLimits(): MachineLimits {
  return {
    filesPerProcess: openFiles() ?? Infinity,
    portsPerAddress: localPorts() ?? USUAL_PORTS,
    searchesForPorts: process.platform === 'linux',
    cores: availableParallelism(),
  };
}

/** A guess from the journey's source. If it is too low, the run reports that it ran out of sockets. */
function socketsPerUser({ journey }: Scenario): number {
  return /\b(http|socketio|graphql)\s*[.,}]|['"](sockjs|xhr)['"]/.test(readOrEmpty(journey))
    ? 1 + HTTP_SOCKETS
    : 1;
}

function usersAtOnce(load: Load, seed: string, index: number): number {
  if (!isOpen(load)) return isClosed(load) ? Math.min(peakUsers(load.shape), load.visits ?? Infinity) : 0;
  const bySecond: number[] = [];
  for (const { atMs } of arrivals(load, seed, index)) {
    const second = Math.floor(atMs / 1000);
    bySecond[second] = (bySecond[second] ?? 0) + 1;
  }
  let users = 0;
  let peak = 0;
  for (let second = 0; second < bySecond.length; second++) {
    users += (bySecond[second] ?? 0) - (bySecond[second - ASSUMED_VISIT_SECONDS] ?? 0);
    peak = Math.max(peak, users);
  }
  return Math.min(peak, load.maxUsers ?? Infinity);
}

interface SocketDemand {
  users: number;
  /** The likely number of sockets, for all users together. */
  sockets: number;
  /** Users who are all there at once, however fast the app is. */
  certain: number;
  certainSockets: number;
  /** Ports that the past visits of paced users still hold. */
  lingering: number;
}

function demandOf(plan: Plan, share: number): SocketDemand {
  const demand = { users: 0, certain: 0, sockets: 0, certainSockets: 0, lingering: 0 };
  plan.loads.forEach((load, index) => {
    const scenarios = plan.scenarios.filter((scenario) => scenario.load === index);
    const protocol = scenarios.filter(({ kind }) => kind === 'protocol');
    if (protocol.length === 0) return;
    const perWeight =
      (share * usersAtOnce(load, plan.seed, index)) / scenarios.reduce((sum, { weight }) => sum + weight, 0);
    const paceMs = isClosed(load) ? load.shape.paceMs : undefined;
    for (const scenario of protocol) {
      const users = perWeight * scenario.weight;
      const sockets = users * socketsPerUser(scenario);
      demand.users += users;
      demand.sockets += sockets;
      if (paceMs && sockets > users) {
        const visits = (users * Math.min(TIME_WAIT_MS, load.durationMs ?? Infinity)) / paceMs;
        demand.lingering += Math.min(visits, load.visits ?? Infinity);
      }
      if (paceMs !== 0) continue;
      demand.certain += users;
      demand.certainSockets += sockets;
    }
  });
  return demand;
}

/** How many protocol users have a socket each, with the workers that the plan has. Other machines are taken to be like this one. */
export function mostProtocolUsers({ workers, localAddresses, machines }: Plan): number {
  const { filesPerProcess, portsPerAddress } = localLimits();
  const ports = portsPerAddress * Math.max(1, new Set(localAddresses).size);
  return machines ? machines.length * ports : Math.min(ports, workers * (filesPerProcess - RESERVED_FILES));
}

function addressHint(needed: number, host: string): string {
  const example = /^(localhost|127\.)/.test(host) ? ', such as 127.0.0.2 and 127.0.0.3' : '';
  return `give ${formatUp(needed)} addresses of this machine, each with --local-address${example}`;
}

/**
 * Refuses what cannot fit, and warns of what may not. `isChosen` says that the user gave the number of workers;
 * `share` is the part of the plan's users that this machine carries.
 */
export function planLimits(
  plan: Plan,
  isChosen: boolean,
  share = 1,
  given?: MachineLimits,
): { workers: number; warnings: string[] } {
  const { users, certain, sockets, certainSockets, lingering } = demandOf(plan, share);
  if (!plan.scenarios.some(({ kind }) => kind === 'protocol')) {
    const ignored = plan.localAddresses.length > 0;
    return {
      workers: plan.workers,
      warnings: ignored ? ['--local-address applies only to protocol users, and this run has none.'] : [],
    };
  }
  const { filesPerProcess, portsPerAddress, searchesForPorts, cores } = given ?? localLimits();
  const warnings: string[] = [];

  const files = Math.max(1, filesPerProcess - RESERVED_FILES);
  const workersFor = (count: number): number => Math.ceil((HEADROOM * count) / files);
  // What rests on a guess at the length of a visit starts no more workers than there are cores.
  const byFiles = Math.max(workersFor(certainSockets), Math.min(cores, workersFor(sockets)));
  const byCores = Math.min(cores - 1, Math.ceil(users / USERS_PER_CORE));
  const workers = isChosen ? plan.workers : Math.min(MAX_WORKERS, Math.max(plan.workers, byFiles, byCores));
  const fileLimit = `a process here may open ${formatUp(filesPerProcess)} files`;
  const fileHint = (count: number): string =>
    workersFor(count) > MAX_WORKERS
      ? 'raise "ulimit -n"'
      : `give --workers ${workersFor(count)}, or raise "ulimit -n"`;
  if (certain > workers * files) {
    throw new UsageError(
      `${formatUp(certain)} protocol users need a socket each, but ${fileLimit}, and there ${workers === 1 ? 'is 1 worker' : `are ${workers} workers`}`,
      fileHint(certainSockets),
    );
  }
  const likely = `Protocol users may need ${formatUp(sockets)} sockets${users > certain ? ` if a visit lasts ${ASSUMED_VISIT_SECONDS} s` : ''}`;
  if (sockets > workers * files)
    warnings.push(`${likely}, and ${fileLimit}. If they run out, ${fileHint(sockets)}.`);

  const host = new URL(plan.url).hostname.replace(/^\[|\]$/g, '');
  const ports = portsPerAddress * Math.max(1, new Set(plan.localAddresses).size);
  const portLimit = `an address has ${formatUp(portsPerAddress)} local ports`;
  // Each address of the app has ports of its own, unless the local address is chosen. A name may stand for several.
  const isOneRange =
    plan.localAddresses.length > 0 ||
    (targetsOf(plan).length === 1 && (host === 'localhost' || isIP(host) > 0));
  const neededPorts = HEADROOM * Math.max(sockets, lingering);
  // On macOS, 127.0.0.2 is no address of the machine until someone adds it, so a wider range is the simpler remedy.
  const portHint =
    !searchesForPorts && neededPorts <= WIDENED_PORTS
      ? `widen the range: ${widenPorts(process.platform)}`
      : addressHint(neededPorts / (searchesForPorts ? portsPerAddress / 4 : portsPerAddress), host);
  if (certain > ports && isOneRange) {
    throw new UsageError(`${formatUp(certain)} protocol users need a port each, but ${portLimit}`, portHint);
  }
  if (sockets > ports) warnings.push(`${likely}, and ${portLimit}. If they run out, ${portHint}.`);
  else if (lingering > ports) {
    warnings.push(
      `At this pace protocol users may take ${formatUp(lingering)} ports, since each stays taken for a minute after its visit, and ${portLimit}. If they run out, ${portHint}.`,
    );
  } else if (searchesForPorts && isOneRange && certain > ports / (plan.localAddresses.length > 0 ? 4 : 2)) {
    warnings.push(
      `With this many users to an address, Linux needs milliseconds to find each a port. To connect faster, ${portHint}.`,
    );
  }
  return { workers, warnings };
}
