/** Seeded and quick. `FUZZ=100 npx vitest run tests/unit/fuzz` tries 100 times as many cases, from a new seed. */
export function runs(count: number): { numRuns: number; seed?: number } {
  const factor = Number(process.env.FUZZ);
  return factor > 0 ? { numRuns: count * factor } : { numRuns: count, seed: 1 };
}
