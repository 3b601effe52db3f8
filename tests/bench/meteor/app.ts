// Runs a plant's server code on real Meteor, with a MongoDB of its own.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { freePort, listening, startMongod } from '../../support/servers.ts';

/** A fault that is planted in a Meteor app, or a healthy app. */
export interface Plant {
  name: string;
  /** The kind of the finding that must come first; null if there must be none. */
  kind: string | null;
  /** What that finding's text must name. */
  names?: string[];
  /** Flags of `busload run`. */
  load: string;
  /** The app's `server/main.js`, as it is and with the change that the finding proposes. */
  server(isFixed: boolean): string;
  /** A journey's source. */
  journey(isFixed: boolean): string;
  /** Whether `MONGO_OPLOG_URL` is set, as it is by default. */
  hasOplog?(isFixed: boolean): boolean;
}

/** `command` must run the file `$SERVER_FILE` as a Meteor app's server, with an inspector on `$INSPECT_PORT`. */
export async function startMeteor(command: string, serverFile: string, hasOplog = true) {
  const mongod = await startMongod();
  const [port, inspectPort] = [await freePort(), await freePort()];
  const url = `http://127.0.0.1:${port}`;
  const child = spawn('sh', ['-c', `exec ${command}`], {
    env: {
      ...process.env,
      SERVER_FILE: serverFile,
      INSPECT_PORT: String(inspectPort),
      BIND_IP: '127.0.0.1',
      PORT: String(port),
      ROOT_URL: url,
      MONGO_URL: `mongodb://${mongod.host}/study`,
      ...(hasOplog && { MONGO_OPLOG_URL: `mongodb://${mongod.host}/local` }),
    },
  });
  const stop = async (): Promise<void> => {
    if (child.kill('SIGKILL')) await once(child, 'exit');
    await mongod.stop();
  };
  await listening(port, child).catch((error) => stop().then(() => Promise.reject(error)));
  const probes = {
    app: `port:${port}`,
    node: `inspect://127.0.0.1:${inspectPort}`,
    db: `mongodb://${mongod.host}`,
  };
  return { url, pid: child.pid!, probes, stop };
}
