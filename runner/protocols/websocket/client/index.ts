import { haltJourney } from '../../../api/scope.ts';
import type { SocketConnection, SocketOptions, WebSockets } from '../../../api/websocket.ts';
import { checkOptions, rethrowInJourney } from '../../common/client-helpers.ts';
import type { Client, ClientHost, ClientType } from '../../common/client.ts';
import type { Backoff } from '../../common/reconnection.ts';
import { JourneySocket } from './connection.ts';
import { closeAll, type Link } from './link.ts';

/** As in ReconnectingWebSocket: 1 s, then half as long again each time, and at most 30 s. */
const retryDelayMs: Backoff = (failures) => Math.min(30_000, 1000 * 1.5 ** failures);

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
    checkOptions('websocket.connect()', options, ['protocols', 'reconnect', 'timeout']);
    const socket = new JourneySocket(this.#host, url, this.#learnt);
    this.#links = [...(this.#links?.filter(({ isOpen }) => isOpen) ?? []), socket.link];
    await socket.link.open(options, options.reconnect ? retryDelayMs : undefined).catch(rethrowInJourney);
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
