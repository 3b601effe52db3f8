// Reads this machine's limits.
import { spawnSync } from 'node:child_process';
import { readFileSync, statfsSync } from 'node:fs';
import { createServer } from 'node:net';
import { Machine } from '../../probes/machine.ts';
import { DASHBOARD_PORT, type Facts } from './checks.ts';

function ifKnown(read: () => number): number | undefined {
  try {
    const value = read();
    return Number.isFinite(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

/** Node has raised its own limit as far as it may, and the workers and browsers inherit that. */
function openFiles(): number {
  const { userLimits } = process.report.getReport() as {
    userLimits: { open_files: { soft: number | 'unlimited' } };
  };
  return Number(userLimits.open_files.soft);
}

function localPorts(): number {
  const range =
    process.platform === 'darwin'
      ? spawnSync('sysctl', ['-n', 'net.inet.ip.portrange.first', 'net.inet.ip.portrange.last'], {
          encoding: 'utf8',
        }).stdout
      : readFileSync('/proc/sys/net/ipv4/ip_local_port_range', 'utf8');
  const [first = NaN, last = NaN] = range.trim().split(/\s+/).map(Number);
  return last - first + 1;
}

function sharedMemory(): number {
  const { bavail, bsize } = statfsSync('/dev/shm');
  return bavail * bsize;
}

function isFree(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const server = createServer().once('error', () => resolve(false));
    server.listen(port, '127.0.0.1', () => server.close(() => resolve(true)));
  });
}

export async function readFacts(): Promise<Facts> {
  const machine = new Machine();
  return {
    platform: process.platform,
    node: process.versions.node,
    openFiles: ifKnown(openFiles),
    localPorts: ifKnown(localPorts),
    isDashboardPortFree: await isFree(DASHBOARD_PORT),
    sharedMemory: ifKnown(sharedMemory),
    cores: machine.cores,
    freeMemory: process.platform === 'darwin' ? undefined : machine.freeMemory(),
  };
}
