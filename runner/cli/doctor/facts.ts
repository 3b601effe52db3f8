// Reads this machine's limits.
import { statfsSync } from 'node:fs';
import { createServer } from 'node:net';
import { Machine } from '../../probes/machine.ts';
import { localPorts, openFiles } from '../../probes/system-limits.ts';
import { DASHBOARD_PORT, type Facts } from './checks.ts';

function ifKnown(read: () => number): number | undefined {
  try {
    const value = read();
    return Number.isFinite(value) ? value : undefined;
  } catch {
    return undefined;
  }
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
    openFiles: openFiles(),
    localPorts: localPorts(),
    isDashboardPortFree: await isFree(DASHBOARD_PORT),
    sharedMemory: ifKnown(sharedMemory),
    cores: machine.cores,
    freeMemory: process.platform === 'darwin' ? undefined : machine.freeMemory(),
  };
}
