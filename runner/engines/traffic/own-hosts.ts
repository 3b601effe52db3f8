import { getPublicSuffix } from 'tough-cookie';
import { matchesHost } from '../../core/hosts.ts';
import type { Plan } from '../../core/plan.ts';

/** `example.com` for `api.example.com`, but `a.herokuapp.com` for itself. An address or a bare name is its own domain. */
function domainOf(host: string): string {
  return getPublicSuffix(host, { allowSpecialUseDomain: true, ignoreError: true }) ?? host;
}

/** The hosts whose failures are the app's: those of its domain, those that the config names, and those that its URL redirects to. */
export class OwnHosts {
  private readonly domains: Set<string>;
  private readonly named: string[];

  constructor({ url, hosts }: Pick<Plan, 'url' | 'hosts'>) {
    this.domains = new Set([domainOf(new URL(url).hostname)]);
    this.named = hosts.own ?? [];
  }

  has({ hostname }: URL): boolean {
    return this.domains.has(domainOf(hostname)) || matchesHost(this.named, hostname);
  }

  add({ hostname }: URL): void {
    this.domains.add(domainOf(hostname));
  }
}
