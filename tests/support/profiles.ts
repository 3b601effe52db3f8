import type { CpuProfile, ProfileNode } from '../../runner/analysis/profiles/cpu-profile.ts';

/** Stacks such as `main@/app/a.js > write@`, with the milliseconds spent in each. */
export function profileOf(stacks: Record<string, number>, lineNumber = 0): CpuProfile {
  const nodes = new Map<string, ProfileNode>();
  const nodeAt = (calls: string[]): ProfileNode => {
    const known = nodes.get(calls.join());
    if (known) return known;
    const parent = calls.length > 0 ? nodeAt(calls.slice(0, -1)) : undefined;
    const [, functionName = '(root)', url = ''] = /^(.*?)@(.*)$/.exec(calls.at(-1) ?? '') ?? [];
    const callFrame = { functionName, url, scriptId: url ? '1' : '0', lineNumber, columnNumber: 10 };
    const node = { id: nodes.size + 1, callFrame, children: [] };
    parent?.children!.push(node.id);
    nodes.set(calls.join(), node);
    return node;
  };
  const samples = Object.entries({ '(program)@': 1, ...stacks }).flatMap(([stack, ms]) =>
    Array<number>(ms).fill(nodeAt(stack.split(' > ')).id),
  );
  return {
    nodes: [...nodes.values()],
    samples,
    timeDeltas: samples.map(() => 1000),
    startTime: 0,
    endTime: 1000 * (samples.length + 1),
  };
}
