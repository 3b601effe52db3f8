import { TrackerSet } from '../../runner/protocols/connection.ts';
import { Totals } from '../../runner/metrics/totals.ts';
import { PROTOCOLS } from '../../runner/protocols/index.ts';

export type Played = [at: number, direction: '>' | '<', message: unknown];

export interface SeenCall {
  name: string;
  from: number;
  ms: number;
  outcome: string;
  code?: string;
  isTimed?: boolean;
}

interface PlayOptions {
  /** What earlier visits of the worker have learnt. */
  learnt?: Map<string, unknown>;
  websocket?: object;
  steps?: { name: string; from: number; to: number }[];
  /** When the socket is closed. By default, that is when a visit would stop waiting. */
  closeAt?: number;
  isLost?: boolean;
  /** When the page tries to send on the closed socket. */
  unsentAt?: number[];
}

export const TIMEOUT_MS = 30_000;
const TICK_MS = 250;

/** Plays one visit's frames to the trackers as a browser's engine does, on a clock of its own. Objects go as JSON. */
export function playSocket(frames: Played[], options: PlayOptions = {}) {
  const { learnt = new Map(), websocket, steps = [], closeAt, isLost = false, unsentAt = [] } = options;
  const totals = new Totals();
  const calls: SeenCall[] = [];
  const waits: { from: number; to?: number; since?: number }[] = [];
  const nothing = () => {};
  const meter = {
    call({ name, from }) {
      const end = ({ to, outcome, code, isTimed }: any) =>
        calls.push({
          name,
          from,
          ms: to - from,
          outcome,
          ...(code && { code }),
          ...(isTimed === false && { isTimed }),
        });
      return {
        from,
        name,
        end,
        cut: (to) => end({ to, outcome: to - from >= TIMEOUT_MS ? 'unanswered' : 'cancelled' }),
      };
    },
    awaitServer: (from) => waits[waits.push({ from }) - 1],
    stepAt: (at) => steps.find(({ from, to }) => from <= at && at <= to)?.name,
    inputBetween: (after, until) => steps.findLast(({ from }) => from > after && from <= until)?.from,
    name: (_, text) => text,
    row: () => ({ count: nothing }),
    outages: { opened: nothing, closed: nothing },
    count: (metric, labels, amount = 1) => totals.add([[{ metric, ...labels }, amount]], []),
    ...{ note: nothing, value: nothing, message: nothing },
  };
  const trackers = new TrackerSet(PROTOCOLS, meter as any);
  const plan = { url: 'http://app/', waitTimeoutMs: TIMEOUT_MS, websocket } as any;
  const socket = trackers.open({
    url: 'ws://app/live?who=7',
    openedAt: 0,
    isOwn: true,
    page: undefined,
    plan,
    learnt,
  });
  let now = 0;
  const tickUntil = (at: number) => {
    for (; now + TICK_MS <= at; now += TICK_MS) trackers.tick(now + TICK_MS);
  };
  for (const [at, direction, message] of frames.toSorted((a, b) => a[0] - b[0])) {
    tickUntil(at);
    const frame =
      typeof message === 'string' || message instanceof Uint8Array ? message : JSON.stringify(message);
    socket.frame(direction === '>' ? 'sent' : 'received', frame, at);
  }
  tickUntil(closeAt ?? now + TICK_MS);
  while (closeAt === undefined && trackers.openCalls().some(({ from }) => now - from < TIMEOUT_MS))
    tickUntil(now + TICK_MS);
  socket.close(closeAt ?? now, isLost);
  for (const at of unsentAt) socket.unsent(at);
  trackers.close(Math.max(closeAt ?? now, ...steps.map(({ to }) => to)));
  return {
    calls: calls.sort((a, b) => a.from - b.from),
    waits,
    closedAt: closeAt ?? now,
    warnings: PROTOCOLS.flatMap((protocol) => protocol.warnings?.(totals) ?? []),
    shortfalls: PROTOCOLS.flatMap((protocol) => protocol.shortfalls?.(totals) ?? []),
  };
}
