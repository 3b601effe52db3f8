// Turns py-spy's folded stacks into a `.cpuprofile`, so that Python's profiles are read and shown as Node's are.
import { getOrCreate } from '../../core/maps.ts';
import type { CpuProfile, ProfileNode } from './cpu-profile.ts';

/** A thread that has been woken, and waits for the interpreter's lock or a core, looks busy to py-spy. */
const WAITING = /[.;](?:wait|select) \([^;]*[/\\](?:threading|selectors)\.py:\d+\)$/;

/** The patterns take quadratic time, and no real frame is longer. */
const MAX_FRAME_LENGTH = 2000;

/** V8 keeps about as many. A deeper recursion would take all the room in the flame graph. */
const MAX_DEPTH = 256;

/** Of a very deep stack, the outermost and the innermost frames. */
function framesOf(stack: string): string[] {
  const frames = stack.split(';');
  return frames.toSpliced(MAX_DEPTH / 2, Math.max(0, frames.length - MAX_DEPTH));
}

/** Each line of `text` is `name (file:line);name (file:line) COUNT`, the caller first. A sample stands for `intervalMs`. */
export function fromFolded(text: string, intervalMs: number, durationMs: number): CpuProfile {
  const nodes: ProfileNode[] = [];
  const add = (frame: string, parent?: ProfileNode): ProfileNode => {
    const [, functionName = frame, url = '', line = '1'] =
      /^(.*?) \((.*?)(?::(\d+))?\)$/.exec(frame.slice(0, MAX_FRAME_LENGTH)) ?? [];
    const callFrame = { functionName, scriptId: '0', url, lineNumber: Number(line) - 1, columnNumber: 0 };
    const node = { id: nodes.length + 1, callFrame, children: [] };
    nodes.push(node);
    parent?.children?.push(node.id);
    return node;
  };
  const root = add('(root)');
  const idle = add('(idle)', root);
  const byCaller = new Map<string, ProfileNode>();
  // A profile's first sample stands for its own start.
  const samples = [idle.id];
  for (const [, stack = '', count] of text.matchAll(/^(.+) (\d+)$/gm)) {
    if (WAITING.test(stack.slice(-MAX_FRAME_LENGTH))) continue;
    let node = root;
    for (const frame of framesOf(stack)) {
      const caller = node;
      node = getOrCreate(byCaller, `${caller.id} ${frame}`, () => add(frame, caller));
    }
    for (let left = Number(count); left > 0; left--) samples.push(node.id);
  }
  while ((samples.length - 1) * intervalMs < durationMs) samples.push(idle.id);
  const intervalUs = 1000 * intervalMs;
  const timeDeltas = samples.map((_, at) => (at < 2 ? 0 : intervalUs));
  return { nodes, startTime: 0, endTime: (samples.length - 1) * intervalUs, samples, timeDeltas };
}
