// Which hosts a run blocks, and which addresses are one site.
import { fits } from './patterns.ts';
import type { Hosts } from './plan.ts';

const withSubdomains = (domain: string): string[] => [domain, `*.${domain}`];

export const TURK_HOSTS = withSubdomains('mturk.com');
/** Older studies still send people to the addresses that Prolific had before. */
export const PROLIFIC_HOSTS = ['prolific.com', 'prolific.co', 'prolific.ac'].flatMap(withSubdomains);
/** The panels that recruit and pay people. They are always blocked: a test must never hand in work to one. */
export const PANELS = { 'Mechanical Turk': TURK_HOSTS, Prolific: PROLIFIC_HOSTS };
export const PANEL_HOSTS = Object.values(PANELS).flat();

export function matchesHost(patterns: string[], host: string): boolean {
  // A name with a dot at its end is the same host.
  const name = host.toLowerCase().replace(/\.$/, '');
  return patterns.some((pattern) => fits(pattern, name));
}

export function isBlocked({ block, allow }: Hosts, host: string): boolean {
  return matchesHost(PANEL_HOSTS, host) || (allow ? !matchesHost(allow, host) : matchesHost(block, host));
}

/** Equal for addresses that one server answers, whatever their scheme or their name for this machine. */
export function siteOf({ hostname, port }: URL): string {
  return `${/^(127\.0\.0\.1|\[::1\]|0\.0\.0\.0)$/.test(hostname) ? 'localhost' : hostname}:${port}`;
}

export function isReplaced({ replaced = [] }: Hosts, url: URL): boolean {
  return replaced.some((origin) => endpointsOf(origin).includes(endpointOf(url)));
}

export function describeReplaced({ host }: URL): string {
  return `The test goes to ${host}, the suite's own host, but the run's URL is another. Give it only the path, or name the host in hosts.own`;
}

function endpointOf({ protocol, hostname, port }: URL): string {
  return `${hostname.replace(/\.$/, '')}:${port || (/^(https|wss):/.test(protocol) ? 443 : 80)}`;
}

/** Each `host:port` at which the server of an origin may be reached. */
export function endpointsOf(origin: string): string[] {
  const url = new URL(origin);
  const isLocal = siteOf(url).startsWith('localhost:');
  const names = isLocal ? ['localhost', '127.0.0.1', '[::1]', '0.0.0.0'] : [url.hostname];
  return names.flatMap((name) => (url.port ? [url.port] : ['80', '443']).map((port) => `${name}:${port}`));
}

/** Matches a URL's `hostname` that names this machine. */
export const LOOPBACK = /^(localhost|127(\.\d{1,3}){3}|\[::1\])$/i;
