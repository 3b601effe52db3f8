// What measuring costs: busload with every measurement on and Playwright doing every action, against Playwright alone
// with the same browser flags. The fast path's savings cannot hide anything here.
import { findBrowser } from '../../runner/browsers/find.ts';
import { savingFlags } from '../../runner/engines/browser/chromium.ts';
import { pair, setupOf } from './cost.ts';
import type { Options } from './main.ts';
import { busload, playwright } from './tools.ts';

export async function main(options: Options): Promise<void> {
  const env = { BENCH_FLAGS: (await savingFlags(findBrowser()!)).join(' ') };
  console.table([
    await pair([busload('--no-fast-path'), playwright], { ...setupOf(options), env }, options.meteor),
  ]);
}
