// Reads how many local ports and open files this machine allows.
import { spawnSync } from 'node:child_process';
import { readText } from './hosts/processes.ts';

const SYSCTL = '/usr/sbin/sysctl';

/** What is asked of the operating system. */
export interface System {
  platform: NodeJS.Platform;
  read(path: string): string | undefined;
  /** Undefined if the program cannot be run. */
  output(program: string, args: string[]): string | undefined;
}

const THIS_SYSTEM: System = {
  platform: process.platform,
  read: readText,
  output: (program, args) => spawnSync(program, args, { encoding: 'utf8', timeout: 5000 }).stdout,
};

function numbersIn(text: string | undefined): number[] {
  return text?.match(/\d+/g)?.map(Number) ?? [];
}

/** How many ports an address has for outgoing connections. Undefined if the system does not tell. */
export function localPorts(system = THIS_SYSTEM): number | undefined {
  // The labels are in the user's language. The first port comes first, and then the count.
  if (system.platform === 'win32')
    return numbersIn(system.output('netsh', ['int', 'ipv4', 'show', 'dynamicport', 'tcp']))[1];
  const [first, last] = numbersIn(
    system.platform === 'darwin'
      ? system.output(SYSCTL, ['-n', 'net.inet.ip.portrange.first', 'net.inet.ip.portrange.last'])
      : system.read('/proc/sys/net/ipv4/ip_local_port_range'),
  );
  // macOS also takes a range that counts down.
  return first === undefined || last === undefined ? undefined : Math.abs(last - first) + 1;
}

export const WIDENED_PORTS = 49_152;

/** The command that gives an address `WIDENED_PORTS` local ports. */
export function widenPorts(platform: NodeJS.Platform): string {
  if (platform === 'win32')
    return 'netsh int ipv4 set dynamicport tcp start=16384 num=49152 (as administrator)';
  if (platform === 'darwin') return 'sudo sysctl -w net.inet.ip.portrange.first=16384';
  return 'sudo sysctl -w net.ipv4.ip_local_port_range="16384 65535"';
}

/**
 * How many files a process may open. Undefined if there is no limit. Node raises its own as far as it may when it
 * starts, so that of a worker or a browser is the same as this process's.
 */
export function openFiles(system = THIS_SYSTEM): number | undefined {
  if (system.platform === 'win32') return undefined;
  const own = /^Max open files +(\S+)/m.exec(system.read('/proc/self/limits') ?? '')?.[1];
  const limits = [
    ...numbersIn(own ?? system.output('/bin/sh', ['-c', 'ulimit -n'])),
    // macOS lets `ulimit` say more than its kernel then gives.
    ...(system.platform === 'darwin' ? numbersIn(system.output(SYSCTL, ['-n', 'kern.maxfilesperproc'])) : []),
  ];
  return limits.length > 0 ? Math.min(...limits) : undefined;
}
