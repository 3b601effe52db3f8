// Follows a run over the socket, and puts its updates together into one view.
import { io, type Socket } from 'socket.io-client';
import type { RunView } from '../../runner/model/view.ts';
import { type ServerEvents, TOKEN_PARAMETER } from '../protocol.ts';

export interface PageState {
  /** Undefined until the server first answers. */
  view: RunView | undefined;
  /** Whether the server is out of reach, with the run not known to have finished. */
  lost: boolean;
}

export function watchRun(onChange: (state: PageState) => void): void {
  const token = new URLSearchParams(location.search).get(TOKEN_PARAMETER);
  const socket: Socket<ServerEvents> = io({
    transports: ['websocket'],
    query: token ? { [TOKEN_PARAMETER]: token } : {},
    reconnectionDelay: 250,
    reconnectionDelayMax: 1500,
  });
  let view: RunView | undefined;
  let lost = false;

  socket.on('view', (json, fromSecond, received) => {
    // Before drawing, since at the end of a run the server is waiting for this to exit.
    received();
    const update = JSON.parse(json) as RunView;
    const kept = view?.timeline.filter((point) => point.second < fromSecond) ?? [];
    view = { ...update, timeline: kept.concat(update.timeline) };
    lost = false;
    // The next run on this port must not replace a result that someone is reading.
    socket.io.reconnection(!view.finished);
    onChange({ view, lost });
  });

  const onLost = (): void => {
    if (lost || view?.finished) return;
    lost = true;
    onChange({ view, lost });
  };
  socket.on('disconnect', onLost).on('connect_error', onLost);
}
