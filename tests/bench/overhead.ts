// What measuring costs: busload as it is, against its own fast path with the measuring taken out.
import { fileURLToPath } from 'node:url';
import { build } from 'vite';
import { pair, setupOf } from './cost.ts';
import type { Options } from './main.ts';
import { busload, unmeasured } from './tools.ts';

const EMPTIED: Record<string, string> = {
  'page/notes.ts': `export const drain = () => []; export { listen } from '../../agent/notes.ts';`,
  'agent/state-time.ts': 'export const timeOfState = () => ({ at: null, exact: true });',
};

async function bareAgent(): Promise<string> {
  const entry = fileURLToPath(new URL('../../runner/engines/browser/page/agent.ts', import.meta.url));
  const [bundle]: any = await build({
    configFile: false,
    logLevel: 'warn',
    plugins: [{ name: 'empty', enforce: 'pre', load: (id) => EMPTIED[id.split('/').slice(-2).join('/')] }],
    build: { write: false, lib: { entry, name: 'agent', formats: ['iife'] } },
  });
  return bundle.output[0].code;
}

export async function main(options: Options): Promise<void> {
  const env = { BENCH_AGENT: await bareAgent() };
  console.table([await pair([busload(), unmeasured], { ...setupOf(options), env }, options.meteor)]);
}
