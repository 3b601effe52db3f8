import { defineConfig } from 'vitest/config';

// With this set, every Node process that a test starts first reads all root certificates. Only npm needs them.
process.env.REGISTRY_CA_CERTS ??= process.env.NODE_EXTRA_CA_CERTS ?? '';
delete process.env.NODE_EXTRA_CA_CERTS;

/** These hold times or CPU against a truth, so each has the machine to itself. */
const ALONE = ['timing', 'clock', 'arrivals', 'people', 'probes', 'traffic'].map(
  (name) => `tests/integration/${name}.test.ts`,
);
const limits = { testTimeout: 180_000, hookTimeout: 180_000 };

export default defineConfig({
  test: {
    projects: [
      {
        test: {
          ...limits,
          name: 'together',
          include: ['tests/{unit,integration,faults}/**/*.test.ts'],
          exclude: ALONE,
          // Many of them mostly wait, so it takes four to keep two cores busy.
          maxWorkers: 4,
          sequence: { groupOrder: 1 },
        },
      },
      { test: { ...limits, name: 'alone', include: ALONE, maxWorkers: 1, sequence: { groupOrder: 2 } } },
    ],
  },
});
