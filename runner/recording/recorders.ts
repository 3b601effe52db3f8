import type { Note } from '../core/notes.ts';
import { ddpRecorder } from './ddp/index.ts';
import { graphqlRecorder } from './graphql/index.ts';
import { socketIoRecorder } from './socketio/index.ts';
import type { CaptureSetting, ProtocolRecorder, SocketCapture } from './source/recorder.ts';
import { sseRecorder } from './sse/index.ts';
import { websocketRecorder } from './websocket/index.ts';
import type { CapturedRequest, RecorderEvent } from './capture/types.ts';

/** The protocols that can be recorded, beside HTTP. */
export const RECORDERS: readonly ProtocolRecorder[] = [
  ddpRecorder,
  socketIoRecorder,
  websocketRecorder,
  graphqlRecorder,
  sseRecorder,
];

export function isTransport(url: URL): boolean {
  return RECORDERS.some((recorder) => recorder.isTransport?.(url));
}

export function operationIn(request: CapturedRequest): string | undefined {
  return RECORDERS.map((recorder) => recorder.operationIn?.(request)).find((name) => name !== undefined);
}

function hostOf(event: RecorderEvent): string | undefined {
  if ('socket' in event) return event.socket.host;
  return event.kind === 'open' ? event.host : undefined;
}

/** What one visit did on all of its connections. With `app`, those to other hosts are left out, and named. */
export function captureSockets(notes: Note[], setting: CaptureSetting): SocketCapture {
  const captures = RECORDERS.map((recorder) => recorder.capture(notes, setting));
  const events = captures.flatMap((capture) => capture.events);
  const foreign = new Set(setting.app ? events.flatMap((event) => hostOf(event) ?? []) : []);
  foreign.delete(setting.app?.host ?? '');
  return {
    events: events.filter((event) => !foreign.has(hostOf(event) ?? '')),
    gaps: captures.flatMap(({ gaps }) => gaps),
    changes: captures.flatMap(({ changes }) => changes),
    reconnected: captures.some(({ reconnected }) => reconnected),
    flaws: captures.flatMap(({ flaws }) => flaws),
    omissions: [
      ...captures.flatMap(({ omissions }) => omissions),
      ...[...foreign].map((host) => `Sockets to ${host} are not replayed, since that is not the app's host.`),
    ],
  };
}
