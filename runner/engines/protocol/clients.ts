import type { ClientType } from '../../protocols/common/client.ts';
import { ddpClient } from '../../protocols/ddp/client/index.ts';
import { graphqlClient } from '../../protocols/graphql/client/index.ts';
import { socketIoClient } from '../../protocols/socketio/client/index.ts';
import { websocketClient } from '../../protocols/websocket/client/index.ts';

/**
 * The clients that a protocol journey gets in addition to `http`. They are not in `PROTOCOLS`, because that list is
 * bundled into the dashboard's page and clients do I/O.
 */
export const CLIENTS: readonly ClientType[] = [ddpClient, graphqlClient, socketIoClient, websocketClient];
