import { wrap, type NetworkManager, type CdpSession } from './objects.ts';

async function setCache(session: CdpSession, manager: NetworkManager): Promise<void> {
  const cacheDisabled = manager._userRequestInterceptionEnabled;
  if (manager._protocolRequestInterceptionEnabled)
    await session.send('Network.setCacheDisabled', { cacheDisabled }).catch(() => undefined);
}

/**
 * Playwright turns the HTTP cache off whenever it intercepts requests, also if that is only to give a password. This
 * patches it, for the whole process, to do so only for the user's own routes.
 */
export function keepCacheWithCredentials(sample: NetworkManager): void {
  wrap<NetworkManager, [{ session: CdpSession }]>(
    sample,
    '_updateProtocolRequestInterceptionForSession',
    (manager, [{ session }], update: () => Promise<void>) =>
      Promise.all([update(), setCache(session, manager)]),
  );
  wrap(sample, 'setRequestInterception', (manager, _, set: () => Promise<void>) =>
    Promise.all([set(), ...[...manager._sessions.keys()].map((session) => setCache(session, manager))]),
  );
}
