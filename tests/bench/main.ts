// `npm run bench -- [name…] [--option value…]`. docs/benchmarks.md gives the methods and the current figures.
import { parseArgs } from 'node:util';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    users: { type: 'string' },
    visits: { type: 'string' },
    delay: { type: 'string' },
    tool: { type: 'string' },
    meteor: { type: 'string', multiple: true },
  },
});
export type Options = typeof values;

const BENCHMARKS = ['cost', 'memory', 'overhead', 'timing', 'saturation', 'crowd', 'data'];

for (const name of positionals.length > 0 ? positionals : ['cost', 'memory']) {
  if (!BENCHMARKS.includes(name))
    throw new Error(`There is no benchmark "${name}". There are: ${BENCHMARKS.join(', ')}`);
  console.log(`\n${name}`);
  await (await import(`./${name}.ts`)).main(values);
}
