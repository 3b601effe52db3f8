// What a machine needs to send load, and how to give it that. Nothing here looks at the machine.
import { formatBytes, formatCount, plural } from '../../core/format.ts';
import { widenPorts } from '../../probes/system-limits.ts';

export interface Check {
  name: 'node' | 'browser' | 'light' | 'files' | 'ports' | 'sharedMemory' | 'cores' | 'memory';
  /** After a `warning` runs work, but carry fewer users. */
  status: 'ok' | 'warning' | 'error';
  message: string;
  fix: string | null;
}

/** A field is undefined where the system has no such limit, or does not report it. */
export interface Facts {
  platform: NodeJS.Platform;
  node: string;
  openFiles: number | undefined;
  localPorts: number | undefined;
  isDashboardPortFree: boolean;
  sharedMemory: number | undefined;
  cores: number;
  freeMemory: number | undefined;
}

export const DASHBOARD_PORT = 4747;
const MIN_NODE = [20, 19] as const;
/** A browser holds some dozens of open files for each page, and a protocol user at least one. */
const MIN_FILES = 16_384;
const MIN_PORTS = 16_000;
/** With less free in /dev/shm, busload has Chromium keep its shared memory in files. */
const MIN_SHARED = 2e9;
const MIN_MEMORY = 2e9;

function check(
  name: Check['name'],
  message: string,
  isGood: boolean,
  fix: string,
  otherwise: Check['status'] = 'warning',
): Check {
  return { name, status: isGood ? 'ok' : otherwise, message, fix: isGood ? null : fix };
}

export function checkNode(version: string): Check {
  const [major = 0, minor = 0] = version.split('.').map(Number);
  const isNew = major > MIN_NODE[0] || (major === MIN_NODE[0] && minor >= MIN_NODE[1]);
  return check('node', `Node ${version}`, isNew, `install Node ${MIN_NODE.join('.')} or later`, 'error');
}

function checkPorts({ platform, localPorts, isDashboardPortFree }: Facts): Check {
  const isWide = (localPorts ?? Infinity) >= MIN_PORTS;
  const range = localPorts === undefined ? '' : `${formatCount(localPorts)} local ports for connections; `;
  return check(
    'ports',
    `${range}the dashboard's port ${DASHBOARD_PORT} is ${isDashboardPortFree ? 'free' : 'in use'}`.replace(
      /^t/,
      'T',
    ),
    isWide && isDashboardPortFree,
    isWide
      ? 'none is needed, as the dashboard takes another port; to choose it: --dashboard PORT'
      : widenPorts(platform),
  );
}

export function checkMachine(facts: Facts): Check[] {
  const { platform, openFiles, sharedMemory, cores, freeMemory } = facts;
  const raise =
    platform === 'darwin'
      ? 'sudo launchctl limit maxfiles 65536 200000, then open a new terminal'
      : 'raise the hard limit: "* hard nofile 65536" in /etc/security/limits.conf, LimitNOFILE=65536 in systemd, or docker run --ulimit nofile=65536';
  const files =
    openFiles === undefined
      ? 'No limit on open files'
      : `${formatCount(openFiles)} open files for each process`;
  return [
    check('files', files, (openFiles ?? Infinity) >= MIN_FILES, raise),
    checkPorts(facts),
    check(
      'sharedMemory',
      sharedMemory === undefined
        ? 'No /dev/shm to run out of'
        : `${formatBytes(sharedMemory)} of shared memory free`,
      (sharedMemory ?? Infinity) > MIN_SHARED,
      'browsers use temporary files instead, which is slower: docker run --shm-size=4g, or sudo mount -o remount,size=4G /dev/shm',
    ),
    check(
      'cores',
      plural(cores, 'core'),
      cores >= 2,
      'give it two or more (docker run --cpus 2), or send protocol users, who need no browser',
    ),
    ...(freeMemory === undefined
      ? []
      : [
          check(
            'memory',
            `${formatBytes(freeMemory)} of memory free`,
            freeMemory >= MIN_MEMORY,
            'close other programs, give it more (docker run --memory 8g), or send protocol users',
          ),
        ]),
  ];
}
