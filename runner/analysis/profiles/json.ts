// V8 charges JSON.parse and JSON.stringify to the line that calls them, so only the source can tell them apart.
import type { CpuProfile, ProfileNode } from './cpu-profile.ts';
import { isUserCode } from './owners.ts';

/** By script, then by line from 1. */
export type SourceLines = Record<string, Record<number, string> | undefined>;

const JSON_CALL = /(?<![\w$])JSON\.(?:parse|stringify)(?=\()/;
/** The app reads a file for each script, so only the busiest are asked for. */
const MAX_SCRIPTS = 40;

export function linesWanted({ nodes }: CpuProfile): Record<string, number[]> {
  const scripts = new Map<string, { ticks: number; lines: Set<number> }>();
  for (const { callFrame, positionTicks } of nodes) {
    if (!positionTicks || !isUserCode(callFrame)) continue;
    const script = scripts.get(callFrame.url) ?? { ticks: 0, lines: new Set() };
    scripts.set(callFrame.url, script);
    script.lines.add(callFrame.lineNumber + 1);
    for (const { line, ticks } of positionTicks) {
      script.lines.add(line);
      script.ticks += ticks;
    }
  }
  const busiest = [...scripts].sort(([, a], [, b]) => b.ticks - a.ticks).slice(0, MAX_SCRIPTS);
  return Object.fromEntries(busiest.map(([url, { lines }]) => [url, [...lines]]));
}

/** The share of a function's own time that JSON.parse and JSON.stringify each took. */
export function jsonShares(
  { callFrame, positionTicks = [] }: ProfileNode,
  sources: SourceLines,
): Map<string, number> {
  const shares = new Map<string, number>();
  const lines = sources[callFrame.url];
  // A file that was compiled as it was loaded has other lines than what ran. Then no function begins where V8 says.
  const start = lines?.[callFrame.lineNumber + 1]?.slice(callFrame.columnNumber) ?? '';
  if (!/^(?:\(|async\b|[\w$]+\s*=>)/.test(start)) return shares;
  const all = positionTicks.reduce((sum, { ticks }) => sum + ticks, 0);
  for (const { line, ticks } of positionTicks) {
    const call = JSON_CALL.exec(lines?.[line] ?? '')?.[0];
    if (call) shares.set(call, (shares.get(call) ?? 0) + ticks / all);
  }
  return shares;
}
