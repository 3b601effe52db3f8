import type { Login } from '../../../api/ddp.ts';
import type { ClientType } from '../../common/client.ts';
import { DdpClient } from './client.ts';
import { ServerLocator } from './server.ts';

/** The sign-in that Meteor's client keeps in a page's local storage. */
function storedLogin(localStorage: { name: string; value: string }[]): Login | undefined {
  // Under a path prefix, Meteor adds the prefix to each key.
  const read = (key: string): string | undefined =>
    localStorage.find(({ name }) => name === `Meteor.${key}` || name.startsWith(`Meteor.${key}:`))?.value;
  const token = read('loginToken');
  return token ? { id: read('userId') ?? '', token } : undefined;
}

export const ddpClient: ClientType = {
  tool: 'ddp',
  prepare({ app, options }, localStorage) {
    const locator = new ServerLocator(app, options.url);
    const login = storedLogin(localStorage);
    return { usesLocalStorage: login !== undefined, create: (host) => new DdpClient(host, locator, login) };
  },
};
