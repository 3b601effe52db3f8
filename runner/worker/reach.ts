// Whether an address that a visit gives work to is the app's.
import { siteOf } from '../core/hosts.ts';
import type { Build } from './builds.ts';

const SITE_ONLY = ['visit.reachedSite'];
const SITE_AND_PATH = ['visit.reachedSite', 'visit.reachedPath'];

interface AppAddress {
  site: string;
  /** Without a slash or an index page at its end. */
  path: string;
}

const addresses = new Map<string, AppAddress>();

function appAddressOf(address: string): AppAddress {
  let parsed = addresses.get(address);
  if (!parsed) {
    const url = new URL(address);
    parsed = { site: siteOf(url), path: url.pathname.replace(/\/(index\.\w+)?$/, '') };
    addresses.set(address, parsed);
  }
  return parsed;
}

/** The metrics that count a visit which has reached this address. */
export function reachOf(address: URL | string, { url: own, otherUrl: other }: Build): string[] {
  const reached = typeof address === 'string' ? URL.parse(address) : address;
  if (!reached) return [];
  const site = siteOf(reached);
  const { site: ownSite, path } = appAddressOf(own);
  if (site === ownSite) return `${reached.pathname}/`.startsWith(`${path}/`) ? SITE_AND_PATH : SITE_ONLY;
  return other !== undefined && site === appAddressOf(other).site ? ['visit.crossed'] : [];
}
