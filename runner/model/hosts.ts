import type { Hosts } from './plan.ts';

function matches(patterns: string[], host: string): boolean {
  return patterns.some((pattern) =>
    new RegExp(`^${pattern.replace(/[.[\]]/g, '\\$&').replaceAll('*', '.*')}$`).test(host),
  );
}

export function isBlocked({ block, allow }: Hosts, host: string): boolean {
  return allow ? !matches(allow, host) : matches(block, host);
}

/** Equal for addresses that one server answers, whatever their scheme or their name for this machine. */
export function siteOf({ hostname, port }: URL): string {
  return `${/^(127\.0\.0\.1|\[::1\]|0\.0\.0\.0)$/.test(hostname) ? 'localhost' : hostname}:${port}`;
}
