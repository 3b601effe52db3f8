// The gate's error rates on made-up runs, with more rounds than the tests have time for.
import { simulate } from '../support/simulation.ts';
import type { Options } from './main.ts';

export function main({ set = [] }: Options): void {
  const rounds = new URLSearchParams(set.join('&')).get('rounds') ?? '1000';
  const drifts = { 'σ 0.05': 0.05, 'shocks of σ 0.05': 0.05 / Math.sqrt(1 - 0.7 ** 2) };
  const rows = Object.entries(drifts).map(([name, sigma]) => [
    name,
    simulate(Number(rounds), sigma, 'bench'),
  ]);
  console.log(`Of ${rounds}:`);
  console.table(Object.fromEntries(rows));
}
