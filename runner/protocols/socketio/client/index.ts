import type { ClientType } from '../../common/client.ts';
import { SocketIoClient } from './client.ts';

export const socketIoClient: ClientType = {
  tool: 'socketio',
  prepare() {
    const learnt = new Map<string, unknown>();
    return { create: (host) => new SocketIoClient(host, learnt) };
  },
};
