// CPU per completed visit. The machine's speed drifts, so each tool runs at the same time as plain Playwright.
import type { Options } from './main.ts';
import { busload, playwright, rivals, runTool, type Setup, type Tool } from './tools.ts';

export function setupOf({ users = '4', visits = '80', delay = '300', think = '300' }: Options): Setup {
  return { users: Number(users), visits: Number(visits), thinkMs: Number(think), delayMs: Number(delay) };
}

/** With Meteor, each side needs a server of its own: `--meteor URL --meteor URL`. */
export async function pair(tools: [Tool, Tool], setup: Setup, meteor: string[] = []) {
  const [first, second] = await Promise.all(
    tools.map((tool, side) => runTool(tool, { ...setup, meteorUrl: meteor[side] })),
  );
  return {
    tool: tools[0].name,
    'CPU ms a visit': Math.round(first!.cpuMsPerVisit),
    [`${tools[1].name}, beside it`]: Math.round(second!.cpuMsPerVisit),
    ratio: Number((first!.cpuMsPerVisit / second!.cpuMsPerVisit).toFixed(2)),
  };
}

export async function main(options: Options): Promise<void> {
  if (options.meteor && options.meteor.length !== 2)
    throw new Error('Give --meteor twice, with a server for each side.');
  const rows = [];
  for (const tool of [busload(), ...rivals].filter(({ name }) => name === (options.tool ?? name))) {
    rows.push(await pair([tool, playwright], setupOf(options), options.meteor));
  }
  console.table(rows);
}
