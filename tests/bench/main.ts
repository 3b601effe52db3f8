// `npm run bench -- [name…] [--option value…]`. docs/benchmarks.md gives the methods and the current figures.
import { parseArgs } from 'node:util';
import { readdirSync } from 'node:fs';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    users: { type: 'string' },
    visits: { type: 'string' },
    delay: { type: 'string' },
    think: { type: 'string' },
    tool: { type: 'string' },
    cases: { type: 'string' },
    seed: { type: 'string' },
    hogs: { type: 'string' },
    root: { type: 'string' },
    set: { type: 'string', multiple: true },
    meteor: { type: 'string', multiple: true },
  },
});
export type Options = typeof values;

const HELPERS = ['main', 'measure', 'tools'];
const BENCHMARKS = readdirSync(new URL('.', import.meta.url))
  .flatMap((file) => /^(.+)\.ts$/.exec(file)?.[1] ?? [])
  .filter((name) => !HELPERS.includes(name));

for (const name of positionals.length > 0 ? positionals : ['cost', 'memory']) {
  if (!BENCHMARKS.includes(name))
    throw new Error(`There is no benchmark "${name}". There are: ${BENCHMARKS.join(', ')}`);
  console.log(`\n${name}`);
  await (await import(`./${name}.ts`)).main(values);
}
