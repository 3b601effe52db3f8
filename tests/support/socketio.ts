// A real Socket.IO server on loopback, and a meter that keeps what a tracker tells it.
import { Server, type ServerOptions } from 'socket.io';
import { onTestFinished } from 'vitest';
import { site } from './scratch.ts';

/** It serves Socket.IO's own client at `PATH/socket.io.min.js`. */
export async function socketIoSite(
  pages: Parameters<typeof site>[0] = {},
  options: Partial<ServerOptions> = {},
) {
  const started = await site(pages);
  const io = new Server(started.server, options);
  onTestFinished(() => void io.engine.close());
  return { ...started, io };
}

export interface SeenCall {
  name: string;
  from: number;
  to?: number;
  outcome?: string;
  code?: string;
}

export function listeningMeter(inputs: number[] = []) {
  const calls: SeenCall[] = [];
  const seen = {
    calls,
    waits: [] as { from: number; to?: number }[],
    notes: [] as any[],
    values: [] as string[],
    counts: {} as Record<string, number>,
    sessions: 0,
  };
  const meter: any = {
    call({ name, from }: SeenCall) {
      const call: SeenCall = { name, from };
      calls.push(call);
      const end = ({ to, outcome, code }: Partial<SeenCall>) => {
        if (call.outcome) throw new Error(`${name} was ended twice`);
        Object.assign(call, { to, outcome }, code && { code });
      };
      return { name, from, labels: { name }, end, cut: (to: number) => end({ to, outcome: 'cancelled' }) };
    },
    awaitServer: (from: number) => seen.waits[seen.waits.push({ from }) - 1],
    inputBetween: (from: number, to: number) => inputs.findLast((at) => at > from && at <= to),
    count: (metric: string) => (seen.counts[metric] = (seen.counts[metric] ?? 0) + 1),
    gauge: (_gauge: string, change: number) => (seen.sessions += change),
    note: (note: unknown) => seen.notes.push(note),
    value: (_source: string, text: string) => seen.values.push(text),
    name: (_kind: string, text: string) => text,
    outages: { opened() {}, closed() {} },
    message() {},
    time() {},
    stepAt() {},
  };
  return { meter, seen };
}
