// A real nats-server, and hosts in network namespaces of their own.
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { findProgram } from '../../scripts/test-servers.js';

const NATS = findProgram('nats-server');
export const hasNats = NATS !== undefined;
if (!hasNats && process.env.CI) throw new Error('CI must have nats-server');
if (!hasNats) console.warn('SKIPPED: the tests of several machines need nats-server, and there is none.');

export async function startBroker(args: string[] = [], { host = '127.0.0.1', via = [] as string[] } = {}) {
  const store = mkdtempSync(join(tmpdir(), 'bt-nats-'));
  let [port, child] = ['-1', undefined];
  const start = async () => {
    const [command, ...rest] = [...via, NATS, '-js', '-sd', store, '-a', host, '-p', port, ...args];
    child = spawn(command, rest, { stdio: ['ignore', 'ignore', 'pipe'] });
    let log = '';
    await new Promise((resolve, reject) => {
      child.stderr.on('data', (data) => (log += data).includes('Server is ready') && resolve(undefined));
      child.once('exit', () => reject(new Error(log)));
    });
    port = /client connections on \S+:(\d+)/.exec(log)![1];
  };
  const kill = async () => void (child.kill('SIGKILL') && (await once(child, 'exit')));
  await start();
  return {
    address: `${host}:${port}`,
    start,
    kill,
    /** The streams on its disk, buckets included. */
    stored: () =>
      readdirSync(store, { recursive: true }).filter((path) => /streams.[^/]*busload[^/]*$/.test(path)),
    async stop() {
      await kill();
      rmSync(store, { recursive: true, force: true });
    },
  };
}

/**
 * A hub with an address for the broker and one for the app, and spokes that reach those two and not each other.
 * Undefined without the right to make namespaces.
 */
export function makeNetwork(spokes: number) {
  const names = Array.from({ length: spokes + 1 }, (_, index) => `bt-${process.pid}-${index}`);
  if (spawnSync('ip', ['netns', 'add', names[0]]).status !== 0) return undefined;
  const ip = (host: number, command: string) =>
    execFileSync('ip', ['-n', names[host], ...command.split(' ')]);
  const [broker, app] = ['10.77.0.1', '10.77.0.2'];
  ip(0, 'link set lo up');
  for (const address of [broker, app]) ip(0, `addr add ${address}/32 dev lo`);
  for (let spoke = 1; spoke <= spokes; spoke++) {
    execFileSync('ip', ['netns', 'add', names[spoke]]);
    ip(0, `link add hub${spoke} type veth peer name spoke netns ${names[spoke]}`);
    ip(0, `addr add 10.77.${spoke}.1/30 dev hub${spoke}`);
    ip(0, `link set hub${spoke} up`);
    for (const command of ['link set lo up', `addr add 10.77.${spoke}.2/30 dev spoke`, 'link set spoke up'])
      ip(spoke, command);
    for (const address of [broker, app]) ip(spoke, `route add ${address}/32 via 10.77.${spoke}.1`);
  }
  return {
    broker,
    app,
    via: (host: number) => ['ip', 'netns', 'exec', names[host]],
    cutFromBroker: (spoke: number) => ip(spoke, `route replace blackhole ${broker}/32`),
    mend: (spoke: number) => ip(spoke, `route replace ${broker}/32 via 10.77.${spoke}.1`),
    remove: () => names.forEach((name) => spawnSync('ip', ['netns', 'del', name])),
  };
}
