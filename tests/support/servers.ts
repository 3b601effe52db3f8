// Real servers for probes to sample. All listen on loopback, and keep their files in a folder of their own.
import { execFileSync, spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { connect, createServer, type AddressInfo } from 'node:net';
import { tmpdir, userInfo } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { MongoClient } from 'mongodb';
import { findProgram } from '../../scripts/test-servers.js';

/** Whether a test must be skipped for want of a program. In CI it is not, and fails. */
export function lacks(program: string): boolean {
  if (findProgram(program) || process.env.CI) return false;
  console.warn(`SKIPPED: the tests that need ${program}, which is not installed.`);
  return true;
}

function program(name: string): string {
  const path = findProgram(name);
  if (!path) throw new Error(`${name} is not installed; scripts/test-servers.js could not get it.`);
  return path;
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

export async function listening(port: number, child: ChildProcess): Promise<void> {
  let output = '';
  for (const stream of [child.stdout, child.stderr])
    stream?.on('data', (text) => (output = (output + text).slice(-2000)));
  while (child.exitCode === null && child.signalCode === null) {
    const socket = connect(port, '127.0.0.1');
    const isUp = await once(socket, 'connect').then(Boolean, () => false);
    socket.destroy();
    if (isUp) return;
    await sleep(50);
  }
  throw new Error(`${child.spawnfile} ended:\n${output}`);
}

async function end(child: ChildProcess, folder?: string): Promise<void> {
  if (child.kill('SIGKILL')) await once(child, 'exit');
  if (folder) rmSync(folder, { recursive: true, force: true });
}

export async function startDuty(share: number, { port = 0, login = '' } = {}) {
  const script = fileURLToPath(new URL('duty.js', import.meta.url));
  const args = ['--inspect=127.0.0.1:0', '--expose-gc', script, String(share), String(port)];
  const child = spawn('sh', ['-c', 'ulimit -n 500 && exec "$@"', 'sh', process.execPath, ...args], {
    env: { ...process.env, LOGIN: login },
  });
  const [[out], [said]] = await Promise.all([once(child.stdout, 'data'), once(child.stderr, 'data')]);
  const url = `http://127.0.0.1:${parseInt(String(out))}`;
  const ask = async (path: string) => (await fetch(url + path, { headers: { connection: 'close' } })).text();
  return {
    url,
    child,
    ask,
    port: parseInt(String(out)),
    pid: child.pid!,
    inspector: /127\.0\.0\.1:\d+/.exec(String(said))![0],
    /** By its own account. */
    used: async () => JSON.parse(await ask('/used')) as { usedMs: number; atMs: number },
    stop: () => end(child),
  };
}

/** `path` is a PATH whose `ssh` is the real one, with a config that knows this server and nothing else. */
export async function startSshd() {
  const [folder, port] = [mkdtempSync(join(tmpdir(), 'sshd-')), await freePort()];
  const write = (name: string, ...lines: string[]) =>
    writeFileSync(join(folder, name), `${lines.join('\n')}\n`, { mode: 0o700 });
  for (const key of ['host', 'user'])
    execFileSync(program('ssh-keygen'), ['-q', '-t', 'ed25519', '-N', '', '-f', join(folder, key)]);
  write('known', `[127.0.0.1]:${port} ${readFileSync(join(folder, 'host.pub'), 'utf8')}`);
  write(
    'sshd_config',
    `ListenAddress 127.0.0.1:${port}`,
    `HostKey ${folder}/host`,
    `AuthorizedKeysFile ${folder}/user.pub`,
    'AuthenticationMethods publickey',
    'StrictModes no',
    'PidFile none',
  );
  write(
    'config',
    `IdentityFile ${folder}/user`,
    'IdentitiesOnly yes',
    'IdentityAgent none',
    `UserKnownHostsFile ${folder}/known`,
  );
  write('ssh', '#!/bin/sh', `echo $$ > ${folder}/client`, `exec ${program('ssh')} -F ${folder}/config "$@"`);
  // Root's sshd insists on this folder, which a machine that has never run one lacks.
  if (process.getuid?.() === 0) mkdirSync('/run/sshd', { recursive: true, mode: 0o755 });
  const child = spawn(program('sshd'), ['-D', '-e', '-f', join(folder, 'sshd_config')]);
  await listening(port, child);
  return {
    folder,
    url: `ssh://${userInfo().username}@127.0.0.1:${port}`,
    path: `${folder}:${process.env.PATH}`,
    /** Ends the ssh that began last, as a broken network would. */
    cut: () => process.kill(Number(readFileSync(join(folder, 'client'), 'utf8'))),
    stop: () => end(child, folder),
  };
}

/** A replica set of one. `role` is a flag such as `--configsvr`. */
export async function startMongod(...role: string[]) {
  const [folder, port] = [mkdtempSync(join(tmpdir(), 'mongod-')), await freePort()];
  const child = spawn(program('mongod'), [
    ...['--dbpath', folder, '--bind_ip', '127.0.0.1', '--port', String(port), '--nounixsocket'],
    ...['--replSet', 'test', '--oplogSize', '64', '--wiredTigerCacheSizeGB', '0.25', ...role],
  ]);
  await listening(port, child);
  const host = `127.0.0.1:${port}`;
  const client = new MongoClient(`mongodb://${host}/?directConnection=true`);
  const admin = client.db('admin');
  await admin.command({ replSetInitiate: { _id: 'test', members: [{ _id: 0, host }] } });
  while (!(await admin.command({ hello: 1 })).isWritablePrimary) await sleep(50);
  await client.close();
  return { host, pid: child.pid!, stop: () => end(child, folder) };
}

/** A router of the cluster whose config server is at that address. */
export async function startMongos(configServer: string) {
  const port = await freePort();
  const child = spawn(join(dirname(program('mongod')), 'mongos'), [
    ...[
      '--configdb',
      `test/${configServer}`,
      '--bind_ip',
      '127.0.0.1',
      '--port',
      String(port),
      '--nounixsocket',
    ],
  ]);
  await listening(port, child);
  return { host: `127.0.0.1:${port}`, stop: () => end(child) };
}
