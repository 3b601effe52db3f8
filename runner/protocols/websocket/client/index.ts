import { haltJourney } from '../../../api/scope.ts';
import type { SocketConnection, SocketOptions, WebSockets } from '../../../api/websocket.ts';
import { checkOptions, rethrowInJourney } from '../../common/client-helpers.ts';
import type { Client, ClientHost, ClientType } from '../../common/client.ts';
import { JourneySocket } from './connection.ts';
import { closeAll, type Link } from './link.ts';

class WebSocketsClient implements WebSockets, Client {
  readonly #host: ClientHost;
  readonly #learnt: Map<string, unknown>;
  #links: Link[] | undefined;

  constructor(host: ClientHost, learnt: Map<string, unknown>) {
    this.#host = host;
    this.#learnt = learnt;
  }

  async connect(url: string, options: SocketOptions = {}): Promise<SocketConnection> {
    if (this.#host.isOver) return haltJourney();
    checkOptions('websocket.connect()', options, ['protocols', 'timeout']);
    const socket = new JourneySocket(this.#host, url, this.#learnt);
    this.#links = [...(this.#links?.filter(({ isOpen }) => isOpen) ?? []), socket.link];
    await socket.link.open(options).catch(rethrowInJourney);
    this.#host.meter.count('websocket.opened');
    return socket;
  }

  close(): Promise<void> | undefined {
    return closeAll(this.#links);
  }
}

export const websocketClient: ClientType = {
  tool: 'websocket',
  prepare() {
    const learnt = new Map<string, unknown>();
    return { create: (host) => new WebSocketsClient(host, learnt) };
  },
};
