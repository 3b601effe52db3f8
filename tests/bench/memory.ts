// Memory for each extra user, and start-up time. One tool at a time: browsers that run together share memory.
import type { Options } from './main.ts';
import { busload, playwright, rivals, runTool } from './tools.ts';

const [FEW, MANY] = [4, 30];

export async function main({ meteor, tool: only }: Options): Promise<void> {
  const rows = [];
  for (const tool of [playwright, busload(), ...rivals].filter(({ name }) =>
    [only ?? name, playwright.name].includes(name),
  )) {
    // Slow enough that all users are still there when the last has loaded its page.
    const crowd = (users: number) =>
      runTool(tool, {
        users,
        visits: users,
        thinkMs: meteor ? 3000 : 1200,
        withMemory: true,
        meteorUrl: meteor?.[0],
      });
    const [few, many] = [await crowd(FEW), await crowd(MANY)];
    rows.push({
      tool: tool.name,
      perUser: (many.peakPss - few.peakPss) / (MANY - FEW),
      startupMs: few.startupMs,
    });
  }
  console.table(
    rows.map(({ tool, perUser, startupMs }) => ({
      tool,
      'MB an extra user': Number((perUser / 1e6).toFixed(1)),
      ratio: Number((perUser / rows[0]!.perUser).toFixed(2)),
      'first visit after s': Number((startupMs / 1000).toFixed(1)),
    })),
  );
}
