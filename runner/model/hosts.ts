import type { Hosts } from './plan.ts';

function matches(patterns: string[], host: string): boolean {
  return patterns.some((pattern) =>
    new RegExp(`^${pattern.replace(/[.[\]]/g, '\\$&').replaceAll('*', '.*')}$`).test(host),
  );
}

export function isBlocked({ block, allow }: Hosts, host: string): boolean {
  return allow ? !matches(allow, host) : matches(block, host);
}
