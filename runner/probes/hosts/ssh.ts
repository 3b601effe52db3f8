// Another Linux machine, through the user's own ssh. It needs sh, grep, ls and awk there.
import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { ownGroup } from '../../core/own-group.ts';
import { UsageError } from '../../core/errors.ts';
import type { ProbeSpec } from '../../core/probes.ts';
import { programOf, type Host, type Texts } from './host.ts';

type SshSpec = Extract<ProbeSpec, { kind: 'ssh' }>;

const END = '-- busload --';
const UPTIME = '/proc/uptime';

/**
 * The only code that the server runs. Requests reach it as data, a line each, and are split into words but never
 * evaluated. It is one command, so that sh has read all of it before the first request comes.
 */
const SCRIPT = String.raw`{
export LC_ALL=C QUOTING_STYLE=literal
for tool in grep ls awk; do command -v $tool >/dev/null || { echo "the server has no $tool" >&2; exit 1; }; done
test -r /proc/self/stat || { echo "the server does not run Linux" >&2; exit 1; }
echo; echo "${END}"
while read -r request words; do
  set -f; set -- $words; set +f
  case $request in
    pids) echo /proc/[0-9]* ;;
    page) grep -m 1 KernelPageSize /proc/self/smaps ;;
    read) grep -aH '' "$@" ;;
    programs) ls -ldn "$@" ;;
    descriptors) ls -ln /dev/null "$@" | awk '
      /^\/proc\// { split($0, path, "/"); pid = path[3] }
      / -> / { all[pid]++ }
      / -> socket:/ { sockets[pid]++ }
      END { for (pid in all) print pid, all[pid], sockets[pid] + 0 }' ;;
    listeners) { grep -h '' /proc/net/tcp /proc/net/tcp6; ls -ln /dev/null /proc/[0-9]*/fd; } | awk -v port="$1" '
      $4 == "0A" && $2 ~ sprintf(":%04X$", port) { listening["socket:[" $10 "]"] }
      /^\/proc\// { split($0, path, "/"); pid = path[3] }
      $NF in listening { print pid }' ;;
    container) docker container inspect -f '{{.State.Pid}}' "$1" || podman container inspect -f '{{.State.Pid}}' "$1" ;;
  esac 2>/dev/null </dev/null
  echo "${END}"
done
exit
}
`;

export function sshArguments({ host, user, sshPort }: SshSpec): string[] {
  const options = ['BatchMode=yes', 'ClearAllForwardings=yes', 'RemoteCommand=none', 'ServerAliveInterval=5'];
  return [
    '-T',
    '-a',
    '-x',
    ...options.flatMap((option) => ['-o', option]),
    ...(user === null ? [] : ['-l', user]),
    ...(sshPort === null ? [] : ['-p', String(sshPort)]),
    '--',
    host,
    'sh',
  ];
}

type Ask = (request: string, words?: (string | number)[]) => Promise<string[]>;

async function openShell(spec: SshSpec, signal: AbortSignal): Promise<Ask> {
  // Detached, so that Ctrl-C does not cut off the last samples. If busload dies, ssh ends with its input.
  const child = spawn('ssh', sshArguments(spec), { signal, ...ownGroup() });
  const waiting: { resolve(lines: string[]): void; reject(error: Error): void }[] = [];
  let lines: string[] = [];
  let stderrTail = '';
  let failure: Error | undefined;
  const fail = (message: string, hint: string): void => {
    failure ??= new UsageError(message, hint);
    for (const one of waiting.splice(0)) one.reject(failure);
  };
  const send = (text: string): Promise<string[]> =>
    new Promise((resolve, reject) => {
      if (failure) {
        reject(failure);
        return;
      }
      waiting.push({ resolve, reject });
      child.stdin.write(text);
    });

  createInterface({ input: child.stdout }).on('line', (line) => {
    if (line !== END) {
      lines.push(line);
      return;
    }
    waiting.shift()?.resolve(lines);
    lines = [];
  });
  child.stderr
    .setEncoding('utf8')
    .on('data', (text: string) => (stderrTail = (stderrTail + text).slice(-2000)));
  child.stdin.on('error', () => undefined);
  child.on('error', (error) => fail(`ssh could not run: ${error.message}`, 'install the OpenSSH client'));
  child.on('close', () =>
    fail(
      `ssh ended: ${stderrTail.trim().split('\n').at(-1)?.trim() || 'the connection was closed'}`,
      `make "ssh ${spec.user === null ? '' : `${spec.user}@`}${spec.host}" log in without a question: use a key or an agent, and accept the host's key`,
    ),
  );
  // A shared connection's master may hold these open long after this ssh has ended.
  signal.addEventListener('abort', () =>
    [child.stdin, child.stdout, child.stderr].map((pipe) => pipe.destroy()),
  );

  await send(SCRIPT);
  return (request, words = []) =>
    send(`${[request, ...words.filter((word) => !/\s/.test(`${word}`))].join(' ')}\n`);
}

/** grep puts `PATH:` before each line, and keeps the order of the paths. A path may hold colons itself. */
function textsOf(lines: string[], paths: string[]): Texts {
  const texts: Texts = new Map();
  let at = 0;
  for (const line of lines) {
    let index = at;
    while (index < paths.length && !line.startsWith(`${paths[index]}:`)) index++;
    const path = paths[index];
    if (path === undefined) continue;
    at = index;
    texts.set(path, `${texts.get(path) ?? ''}${line.slice(path.length + 1)}\n`);
  }
  return texts;
}

export async function sshHost(spec: SshSpec, signal: AbortSignal): Promise<Host> {
  const ask = await openShell(spec, signal);
  const numbers = (lines: string[]): number[] => (lines.join(' ').match(/\d+/g) ?? []).map(Number);
  const askAbout = async (request: string, pids: number[], file: string): Promise<string[]> =>
    pids.length === 0
      ? []
      : ask(
          request,
          pids.map((pid) => `/proc/${pid}/${file}`),
        );
  return {
    local: false,
    pageBytes: 1024 * (numbers(await ask('page'))[0] ?? 4),
    pids: async () => numbers(await ask('pids')),
    async read(wanted) {
      const paths = [...new Set([UPTIME, ...wanted])];
      const texts = textsOf(await ask('read', paths), paths);
      return { texts, atMs: 1000 * parseFloat(texts.get(UPTIME) ?? '') };
    },
    async descriptors(pids) {
      const rows = (await askAbout('descriptors', pids, 'fd')).map((line) => numbers([line]));
      return new Map(rows.map(([pid = 0, open = 0, sockets = 0]) => [pid, { open, sockets }]));
    },
    async programs(pids) {
      const links = (await askAbout('programs', pids, 'exe'))
        .join('\n')
        .matchAll(/\/proc\/(\d+)\/exe -> (.+)/g);
      return new Map([...links].map(([, pid, executable = '']) => [Number(pid), programOf(executable)]));
    },
    listeners: async (port) => [...new Set(numbers(await ask('listeners', [port])))],
    containerPid: async (container) => numbers(await ask('container', [container])).find((pid) => pid > 0),
  };
}
