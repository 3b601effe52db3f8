// What a process's program says about it. Linux cuts the title of another user's process to 15 characters.

/** Programs with helper threads, whose work is nevertheless done by one. Node 24 titles itself `MainThread`. */
const ONE_THREAD =
  /^(node|nodejs|bun|deno|redis-server|valkey-server|R|rsession|MainThread)(\d+|-?MainThread)?$/;
const NODE = /^(node|MainThread$)/;
/** A build without the interpreter's lock ends in `t`, such as `python3.13t`. */
const PYTHON = /^(python[\d.]*[dm]?|pypy[\d.]*|uwsgi|gunicorn|uvicorn|daphne|streamlit|otree)$/i;
const RUBY = /^(ruby[\d.]*|puma)$/;
const DATABASE = /^(mongo[ds]|postgres|mysqld|mariadbd|redis-server|valkey-server)/;
const FORWARDER = new RegExp(
  `(?:^|/)(${[
    'ssh|sshd|sshd-session|autossh|socat|ncat|rinetd|stunnel\\d?|systemd-socket-\\w*|toxiproxy[\\w-]*',
    'nginx|openresty|haproxy|caddy|traefik|envoy|varnishd|tinyproxy|squid|cloudflared|ngrok|frp[cs]|tailscaled',
    'kubectl|docker-proxy|rootlesskit|rootlessport|gvproxy|com\\.docker\\.\\w+|vpnkit|slirp4netns|pas(?:ta|st)(?:\\.avx2)?',
    'conmon|limactl|OrbStack[\\w ]*|wslrelay(?:\\.exe)?|VBoxHeadless|qemu-system[\\w-]*',
  ].join('|')})(?::|$)`,
);

export const hasOneWorkingThread = (program: string): boolean => ONE_THREAD.test(program);
/** Its threads take turns under one lock, so together they fill one core. */
export const hasInterpreterLock = (program: string): boolean => PYTHON.test(program) || RUBY.test(program);
export const isNode = (program: string): boolean => NODE.test(program);
export const isPython = (program: string): boolean => PYTHON.test(program);
export const isDatabase = (program: string): boolean => DATABASE.test(program);

/** The name of a program that only passes connections on, whose CPU says nothing about the app. */
export function forwarderIn(program: string): string | undefined {
  return FORWARDER.exec(program)?.[1];
}
