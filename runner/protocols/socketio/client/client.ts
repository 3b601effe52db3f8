// The `socketio` of one visit. It is not socket.io-client, which knows nothing of a visit's cookies and address.
import { PacketType } from 'socket.io-parser';
import { haltJourney } from '../../../api/scope.ts';
import type { SocketIo, SocketIoOptions, SocketIoSocket } from '../../../api/socketio.ts';
import { timeoutOf } from '../../common/client-helpers.ts';
import type { Client, ClientHost } from '../../common/client.ts';
import { addressOf } from './address.ts';
import { Connection, framesOf } from './connection.ts';
import { NamespaceSocket } from './socket.ts';

export class SocketIoClient implements SocketIo, Client {
  private connections: Connection[] | undefined;

  /** `learnt` is shared by the visits of a scenario. */
  constructor(
    private readonly host: ClientHost,
    private readonly learnt: Map<string, unknown>,
  ) {}

  async connect(namespace = '/', options: SocketIoOptions = {}): Promise<SocketIoSocket> {
    const { host } = this;
    if (host.isOver) return haltJourney();
    const address = addressOf(host.settings.app, namespace, options);
    const timeoutMs = timeoutOf(options.timeout, host.settings.timeoutMs);
    const frames = framesOf({ type: PacketType.CONNECT, nsp: address.namespace, data: options.auth });
    if (!host.mayReach(address.url)) throw new Error(`${address.url.hostname} is blocked by "hosts"`);
    if (options.query) host.meter.value('app', JSON.stringify(options.query));
    const open = this.connections ?? [];
    let connection = open.find((one) => one.accepts(address));
    if (!connection) {
      connection = new Connection(host, address, this.learnt);
      this.connections = [...open.filter(({ isClosed }) => !isClosed), connection];
    }
    return await new NamespaceSocket(host, connection, address.namespace).join(
      frames,
      options.auth,
      timeoutMs,
    );
  }

  close(): Promise<void> | undefined {
    const closing = this.connections?.flatMap((connection) => connection.close() ?? []);
    return closing?.length ? Promise.all(closing).then(() => undefined) : undefined;
  }
}
