// CPU per completed visit of a Playwright test run as load, beside the same script as a journey.
import { pair, setupOf } from './cost.ts';
import type { Options } from './main.ts';
import { busload, type Tool } from './tools.ts';

function spec(title: string, next: string): Tool {
  return {
    name: `a test ${title}`,
    command(...args) {
      const { argv } = busload('--grep', title).command(...args);
      return { argv: argv.map((word) => word.replace(/peers\/busload\.js$/, 'peers/busload.spec.js')) };
    },
    median: (stdout) => JSON.parse(stdout).steps[next].response.p50,
  };
}

export async function main(options: Options): Promise<void> {
  const rows = [];
  for (const tool of [spec('with steps', 'Next'), spec('without steps', "click button 'Next'")])
    rows.push(await pair([tool, { ...busload(), name: 'a journey' }], setupOf(options), options.meteor));
  console.table(rows);
}
