// Checks the arguments of `socketio.connect`, and works out where they lead.
import type { SocketIoOptions } from '../../../api/socketio.ts';
import { isObject } from '../../../redaction/shapes.ts';
import { checkOptions } from '../../common/client-helpers.ts';

const OPTIONS: (keyof SocketIoOptions)[] = ['path', 'auth', 'query', 'transports', 'timeout'];
const TRANSPORTS: readonly unknown[] = ['polling', 'websocket'];

export interface Address {
  namespace: string;
  /** The first URL of a session. */
  url: URL;
  /** Whether a session that begins by polling may go over to a WebSocket. */
  mayUpgrade: boolean;
}

export function addressOf(app: URL, namespace: string, options: SocketIoOptions): Address {
  const base = typeof namespace === 'string' ? namespace.replace(/^ws(s?):/i, 'http$1:') : undefined;
  const target = base === undefined ? null : URL.parse(base, app.origin);
  if (!target || !/^https?:$/.test(target.protocol))
    throw new TypeError("socketio.connect() takes a namespace or a URL first: socketio.connect('/chat')");
  checkOptions('socketio.connect()', options, OPTIONS);
  const { path = '/socket.io/', auth = {}, query = {}, transports = ['polling', 'websocket'] } = options;
  if (!Array.isArray(transports) || !transports[0] || !transports.every((one) => TRANSPORTS.includes(one)))
    throw new TypeError(`socketio.connect(): "transports" is a list of 'polling' and 'websocket'`);
  if (typeof path !== 'string' || !isObject(auth) || !isObject(query))
    throw new TypeError('socketio.connect(): "path" is text, and "auth" and "query" are objects');
  const url = new URL(target);
  url.hash = '';
  url.pathname = path.replace(/\/?$/, '/');
  for (const [name, value] of Object.entries({ ...query, EIO: '4', transport: transports[0] }))
    url.searchParams.set(name, value);
  return { namespace: target.pathname, url, mayUpgrade: transports.includes('websocket') };
}
