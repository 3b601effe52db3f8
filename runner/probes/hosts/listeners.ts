// Finds the processes that listen on a TCP port of this machine.
import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { forwarderIn } from '../../core/programs.ts';
import { allPids, readLink, readText } from './processes.ts';

const LISTEN = '0A';

function holdsAny(pid: number, sockets: Set<string>): boolean {
  try {
    return readdirSync(`/proc/${pid}/fd`).some((fd) => sockets.has(readLink(`/proc/${pid}/fd/${fd}`) ?? ''));
  } catch {
    return false;
  }
}

function onLinux(port: number): number[] {
  const rows = ['tcp', 'tcp6'].flatMap((file) => readText(`/proc/net/${file}`)?.split('\n') ?? []);
  const sockets = new Set(
    rows
      .map((row) => row.trim().split(/\s+/))
      .filter(
        ([, local = '', , state]) => state === LISTEN && parseInt(local.split(':')[1] ?? '', 16) === port,
      )
      .map((columns) => `socket:[${columns[9]}]`),
  );
  return sockets.size === 0 ? [] : allPids().filter((pid) => holdsAny(pid, sockets));
}

function output(program: string, args: string[]): string[] {
  return (spawnSync(program, args, { encoding: 'utf8', timeout: 5000 }).stdout ?? '').split('\n');
}

/** The pids that listen on the port. Empty if nothing listens, or if what does belongs to another user. */
export function listenersOn(port: number): number[] {
  if (process.platform === 'linux') return onLinux(port);
  const pids =
    process.platform === 'win32'
      ? output('netstat', ['-ano'])
          .map((row) => row.trim().split(/\s+/))
          .filter(([, local, remote]) => local?.endsWith(`:${port}`) && remote?.endsWith(':0'))
          .map((columns) => columns.at(-1))
      : output('lsof', ['-t', '-nP', `-iTCP:${port}`, '-sTCP:LISTEN']);
  return [...new Set(pids.map(Number).filter(Boolean))];
}

export function forwarderName(pid: number): string | undefined {
  return forwarderIn(
    readText(`/proc/${pid}/comm`)?.trim() ?? output('ps', ['-o', 'comm=', '-p', String(pid)])[0] ?? '',
  );
}

/** The URL's port, if its host is this machine. */
export function localPort(url: string): number | undefined {
  const { hostname, port, protocol } = new URL(url);
  const own = Object.values(networkInterfaces()).flatMap(
    (addresses) => addresses?.map(({ address }) => address) ?? [],
  );
  const isLocal =
    /^(.+\.)?localhost$|^127\.[\d.]+$|^0\.0\.0\.0$/.test(hostname) ||
    own.includes(hostname.replace(/[[\]]/g, ''));
  return isLocal ? Number(port || (protocol === 'https:' ? 443 : 80)) : undefined;
}
