// Follows a run over the socket, and puts its updates together into one view.
import { io, type Socket } from 'socket.io-client';
import { downsample } from '../../../runner/metrics/chart-points.ts';
import type { Archive, Point, RunView } from '../../../runner/core/view.ts';
import { HEARTBEAT_MS, type ServerEvents, TOKEN_PARAMETER } from '../../protocol.ts';
import { archiveSource, serverSource, type Source, token } from './source.ts';

export interface LiveState {
  /** Undefined until the server first answers. */
  view: RunView | undefined;
  source: Source;
  /** Whether the server is out of reach, with the run not known to have finished. */
  lost: boolean;
}

/** A page that stays open thins its old points as the server does, only later and less. */
const MAX_POINTS = 4096;
const RECENT_POINTS = 256;

/** The socket's own pings would take 45 s to notice. The longest runs keep the server busy for some seconds at a time. */
const SILENCE_MS = 4 * HEARTBEAT_MS;

function extend(points: Point[], update: Point[]): Point[] {
  const from = update[0]?.second ?? Infinity;
  const all = points.filter(({ second }) => second < from).concat(update);
  if (all.length <= MAX_POINTS) return all;
  const width = 2 ** Math.floor(Math.log2(from / 1024));
  return downsample(all.slice(0, -RECENT_POINTS), width).concat(all.slice(-RECENT_POINTS));
}

export function watchRun(onChange: (state: LiveState) => void): void {
  const socket: Socket<ServerEvents> = io({
    transports: ['websocket'],
    query: token ? { [TOKEN_PARAMETER]: token } : {},
    reconnectionDelay: 250,
    reconnectionDelayMax: 1500,
  });
  const server = serverSource();
  let state: LiveState = { view: undefined, source: server, lost: false };
  const show = (view: RunView, source: Source): void => {
    // The next run on this port must not replace a result that someone is reading.
    socket.io.reconnection(!view.finished);
    state = { view, source, lost: false };
    onChange(state);
  };

  // Each update is confirmed before it is drawn, since at the end of a run the server is waiting for that to exit.
  socket.on('view', (json, received) => {
    received();
    const update = JSON.parse(json) as RunView;
    show({ ...update, timeline: extend(state.view?.timeline ?? [], update.timeline) }, server);
  });
  socket.on('archive', (json, received) => {
    received();
    const archive = JSON.parse(json) as Archive;
    show(archive.view, archiveSource(archive));
  });

  const onLost = (): void => {
    if (state.lost || state.view?.finished) return;
    state = { ...state, lost: true };
    onChange(state);
  };
  socket.on('disconnect', onLost).on('connect_error', onLost);

  let silence: ReturnType<typeof setTimeout> | undefined;
  const expectNews = (): void => {
    clearTimeout(silence);
    silence = setTimeout(() => socket.connected && socket.disconnect().connect(), SILENCE_MS);
  };
  socket.on('connect', expectNews).onAny(expectNews);
  onChange(state);
}
