// A session with Node's inspector.
import { once } from 'node:events';
import WebSocket from 'ws';
import { download } from './download.ts';

interface InspectorMessage {
  id?: number;
  method?: string;
  result?: { exceptionDetails?: { text: string; exception?: { description?: string } } };
  error?: { message: string };
}

export type Send = <Result>(method: string, params?: object) => Promise<Result>;

async function sessionUrl(address: string, signal: AbortSignal): Promise<string> {
  const { body } = await download(new URL(`http://${address}/json/list`), signal);
  const path = /"webSocketDebuggerUrl": *"ws:\/\/[^/"]*(\/[\w-]+)"/.exec(body)?.[1];
  if (!path) throw new Error("what answers there is not Node's inspector");
  // Only the path is used: behind a tunnel the inspector does not know its address, and it must not redirect the probe.
  return `ws://${address}${path}`;
}

export async function openInspector(address: string, signal: AbortSignal): Promise<Send> {
  const url = await sessionUrl(address, signal);
  signal.throwIfAborted();
  const socket = new WebSocket(url, { perMessageDeflate: false });
  const waiting = new Map<number, { resolve(result: unknown): void; reject(error: Error): void }>();
  const closed = new Error('the inspector closed the connection');
  let lastId = 0;
  signal.addEventListener('abort', () => socket.terminate());
  socket.on('error', () => undefined);
  socket.on('close', () => waiting.forEach((one) => one.reject(closed)));
  socket.on('message', (data: Buffer) => {
    let message: InspectorMessage;
    try {
      message = { ...(JSON.parse(data.toString()) as InspectorMessage) };
    } catch {
      socket.terminate();
      return;
    }
    const { id = 0, method, result, error } = message;
    // A process that is exiting waits for its inspectors to go, and so would never be restarted.
    if (method === 'NodeRuntime.waitingForDisconnect') socket.terminate();
    const thrown = result?.exceptionDetails;
    const failure = error?.message ?? thrown?.exception?.description?.split('\n')[0] ?? thrown?.text;
    if (failure === undefined) waiting.get(id)?.resolve(result);
    else waiting.get(id)?.reject(new Error(failure));
    waiting.delete(id);
  });
  await once(socket, 'open');

  const send: Send = <Result>(method: string, params = {}) =>
    new Promise<Result>((resolve, reject) => {
      if (socket.readyState !== WebSocket.OPEN) {
        reject(closed);
        return;
      }
      lastId++;
      waiting.set(lastId, { resolve, reject });
      socket.send(JSON.stringify({ id: lastId, method, params }));
    });
  await send('NodeRuntime.notifyWhenWaitingForDisconnect', { enabled: true });
  return send;
}
