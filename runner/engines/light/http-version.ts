// While Lightpanda may use HTTP/2, it holds a host's requests back to see whether a new connection can carry them all.
// On HTTP/1.1 they then wait for the whole of that connection's first response, which a stream never ends.
import { once } from 'node:events';
import { isIP } from 'node:net';
import { connect } from 'node:tls';

const HANDSHAKE_MS = 10_000;

/** It sends no request. False also if the app cannot be reached, since HTTP/1.1 works with every server. */
export async function speaksHttp2(url: string): Promise<boolean> {
  const { protocol, hostname, port } = new URL(url);
  if (protocol !== 'https:') return false;
  const host = hostname.replace(/[[\]]/g, '');
  const socket = connect({
    host,
    port: Number(port || 443),
    servername: isIP(host) ? undefined : host,
    ALPNProtocols: ['h2', 'http/1.1'],
    // Nothing is sent or read, and the users check the certificate themselves.
    rejectUnauthorized: false,
  });
  return once(socket, 'secureConnect', { signal: AbortSignal.timeout(HANDSHAKE_MS) })
    .then(
      () => socket.alpnProtocol === 'h2',
      () => false,
    )
    .finally(() => socket.destroy());
}
