// Which hosts a run blocks, and which addresses are one site.
import { fits } from './patterns.ts';
import type { Hosts } from './plan.ts';

/** Always blocked: a test must never post to Amazon. */
export const TURK_HOSTS = ['mturk.com', '*.mturk.com'];

export function matchesHost(patterns: string[], host: string): boolean {
  // A name with a dot at its end is the same host.
  const name = host.toLowerCase().replace(/\.$/, '');
  return patterns.some((pattern) => fits(pattern, name));
}

export function isBlocked({ block, allow }: Hosts, host: string): boolean {
  return matchesHost(TURK_HOSTS, host) || (allow ? !matchesHost(allow, host) : matchesHost(block, host));
}

/** Equal for addresses that one server answers, whatever their scheme or their name for this machine. */
export function siteOf({ hostname, port }: URL): string {
  return `${/^(127\.0\.0\.1|\[::1\]|0\.0\.0\.0)$/.test(hostname) ? 'localhost' : hostname}:${port}`;
}
