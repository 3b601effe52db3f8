// How a worker gets its users' sockets.
import { createSocket } from 'node:dgram';
import type { LookupAddress } from 'node:dns';
import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import { connect, isIP, type LookupFunction, type Socket, type TcpNetConnectOpts } from 'node:net';
import { connect as connectTls, createSecureContext, type SecureContext } from 'node:tls';
import { UsageError } from '../../core/errors.ts';
import { primaryError, errorCodeOrMessage } from '../../protocols/common/socket-errors.ts';

const DNS_CACHE_MS = 60_000;
/** Node gives an address up after 250 ms, which a busy server may take to accept. */
const NEXT_ADDRESS_MS = 2000;
/** Every socket reads into this one, so that an idle socket holds no buffer and a read allocates none. */
const READ_BUFFER = Buffer.allocUnsafeSlow(65_536);

const NO_FILES =
  'The generator ran out of open files. Give more --workers, since the limit is for each process, or raise "ulimit -n".';
const NO_PORTS =
  'The generator ran out of local ports. Give more addresses with --local-address, or widen net.ipv4.ip_local_port_range.';
const NO_MEMORY = 'The generator ran out of memory for sockets. Send fewer users from this machine.';
const SHORTAGES = new Map<unknown, string>([
  ['EMFILE', NO_FILES],
  ['ENFILE', 'The machine ran out of open files. Raise fs.file-max, or send fewer users from it.'],
  ['EADDRNOTAVAIL', NO_PORTS],
  ['EADDRINUSE', NO_PORTS],
  [
    'EINVAL',
    'The app cannot be reached from a --local-address. Give addresses on a network that leads to it.',
  ],
  ['ENOBUFS', NO_MEMORY],
  ['ENOMEM', NO_MEMORY],
]);

/** What the generator ran out of, with the fix, if that is why a socket failed. */
export function shortageOf(error: Error): string | undefined {
  const { code, syscall } = primaryError(error);
  return code === 'EINVAL' && syscall !== 'connect' && syscall !== 'bind' ? undefined : SHORTAGES.get(code);
}

/** Takes a socket's bytes in place of its stream. */
export interface SocketReader {
  /** `data` is overwritten once this returns. */
  read(data: Buffer, length: number): void;
  ended(error?: Error): void;
}

interface ResolvedHost {
  addresses: Promise<LookupAddress[]>;
  expiresAt: number;
  /** The IP version that answered, so that the other is not tried first for every socket. */
  family?: number;
  turn: number;
}

export class Network {
  private readonly hosts = new Map<string, ResolvedHost>();
  private secureContext: SecureContext | undefined;
  private turn = 0;

  constructor(private readonly localAddresses: string[]) {}

  /** A foreign address fails with the same code as a lack of ports, so it must be found before the run. */
  async check(): Promise<void> {
    for (const address of this.localAddresses) {
      const socket = createSocket(isIP(address) === 6 ? 'udp6' : 'udp4');
      try {
        await once(socket.bind(0, address), 'listening');
      } catch (error) {
        throw new UsageError(
          `--local-address ${address} cannot be used: ${errorCodeOrMessage(error as Error)}`,
          'give an address that this machine has; "ip address" or "ifconfig" lists them',
        );
      } finally {
        socket.close();
      }
    }
  }

  /** Visits take the local addresses in turn. Each keeps its own, since a balancer may be sticky by address. */
  nextLocalAddress(): string | undefined {
    return this.localAddresses[this.turn++ % this.localAddresses.length];
  }

  /** With a `reader`, data bypasses the socket's stream and goes straight to the reader. */
  dial(
    url: URL,
    localAddress: string | undefined,
    checksCertificate: boolean,
    reader?: SocketReader,
  ): Socket {
    const host = url.hostname.replace(/^\[|\]$/g, '');
    const isSecure = url.protocol === 'https:';
    const options: TcpNetConnectOpts = {
      host,
      port: Number(url.port) || (isSecure ? 443 : 80),
      localAddress,
      noDelay: true,
      onread: reader && { buffer: READ_BUFFER, callback: readInto(reader) },
    };
    const named = isIP(host) ? undefined : this.resolve(host);
    if (named) {
      options.family = localAddress ? isIP(localAddress) : named.family;
      options.lookup = lookupIn(named);
      options.autoSelectFamilyAttemptTimeout = NEXT_ADDRESS_MS;
    }
    const socket = isSecure
      ? connectTls({
          ...options,
          servername: named && host,
          secureContext: this.sharedSecureContext(),
          ...(!checksCertificate && { rejectUnauthorized: false }),
        }).setNoDelay()
      : connect(options);
    if (named && !options.family) learnFamily(named, socket);
    return reader ? watch(socket, reader) : socket;
  }

  /** Shared, since making one reads all root certificates. */
  private sharedSecureContext(): SecureContext {
    this.secureContext ??= createSecureContext();
    return this.secureContext;
  }

  /** Cached, as in a browser: a look-up for each socket would queue for Node's four threads, and be timed as the app's. */
  private resolve(name: string): ResolvedHost {
    const known = this.hosts.get(name);
    if (known && performance.now() < known.expiresAt) return known;
    const host = {
      addresses: lookup(name, { all: true }),
      expiresAt: performance.now() + DNS_CACHE_MS,
      turn: 0,
    };
    host.addresses.catch(() => {
      host.expiresAt = 0;
    });
    this.hosts.set(name, host);
    return host;
  }
}

// These are apart from `dial`, so that a socket's callbacks keep nothing else of it alive.

function readInto(reader: SocketReader): (length: number) => boolean {
  return (length) => {
    reader.read(READ_BUFFER, length);
    return true;
  };
}

export function watch(socket: Socket, reader: SocketReader): Socket {
  const ended = reader.ended.bind(reader);
  return socket.on('error', ended).on('end', ended);
}

function learnFamily(host: ResolvedHost, socket: Socket): void {
  socket.once('connect', () => {
    host.family = isIP(socket.remoteAddress ?? '') || undefined;
  });
}

/** A name's addresses take turns. */
function lookupIn(host: ResolvedHost): LookupFunction {
  return (name, { all, family }, done) => {
    host.addresses.then(
      (addresses) => {
        if (all) {
          done(null, addresses);
          return;
        }
        const fitting = addresses.filter((one) => !family || one.family === family);
        const chosen = fitting[host.turn++ % fitting.length];
        if (chosen) done(null, chosen.address, chosen.family);
        else done(new Error(`${name} has no IPv${family} address`), '');
      },
      (error: Error) => done(error, ''),
    );
  };
}
