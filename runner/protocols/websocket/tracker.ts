// Counts the messages and bytes of a connection whose protocol is not known.
import type { Meter } from '../../core/meter.ts';
import { bytesOf, type Direction, type Frame, type TrackerFactory } from '../common/tracker.ts';

export function countFrame(meter: Meter, direction: Direction, data: Frame): void {
  const row = meter.row({ detail: direction });
  row.count('websocket.messages');
  row.count('websocket.bytes', bytesOf(data));
}

/** Accepts every connection, so it must be the last protocol to be asked. */
export const createWebSocketTracker: TrackerFactory = (_connection, meter) => {
  meter.count('websocket.opened');
  return {
    frame: (direction, data) => countFrame(meter, direction, data),
    openCalls: () => [],
    close() {},
  };
};
