import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';
import { speedUpChildProcesses } from './tests/support/environment.ts';

speedUpChildProcesses();

const integration = (...names: string[]) => names.map((name) => `tests/integration/${name}.test.ts`);

/** These compare a measured time with a known one. They mostly wait, so two run at a time. */
const TIMED = integration('timing', 'people', 'traffic', 'delivery-times');
/** These need a machine that busload finds calm, or fill a core, so they run one at a time. */
const ALONE = integration('arrivals', 'probes', 'causes', 'clock');
/** These do not mind how slowly they run, so `npm test` gives them the CPU that the others leave idle. */
const UNTIMED = [
  'tests/unit/**/*.test.ts',
  'tests/faults/stored.test.ts',
  ...integration('dashboard-server', 'websocket', 'docs', 'package'),
];

/** Vitest starts the largest files first. These take long for their size, and started last would leave the cores idle. */
const LONG = [
  ...integration(
    'examples',
    'fast-path',
    'machines',
    'toy-protocol',
    'study',
    'multiplayer',
    'crowd',
    'record',
    'suite',
    'init-ci',
  ),
  ...['app', 'browser', 'busload', 'journey'].map((name) => `tests/faults/${name}.test.ts`),
];

class LongFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ moduleId }: TestSpecification) => (LONG.some((file) => moduleId.endsWith(file)) ? 0 : 1);
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}

// Without isolation, the files that a process runs share the modules that it has loaded.
const common = {
  testTimeout: 180_000,
  hookTimeout: 180_000,
  isolate: false,
  restoreMocks: true,
  unstubEnvs: true,
  setupFiles: ['tests/support/setup.ts'],
};

export default defineConfig({
  test: {
    sequence: { sequencer: LongFirst },
    projects: [
      {
        test: {
          ...common,
          name: 'untimed',
          include: UNTIMED,
          // They may get next to no CPU for as long as the others run.
          testTimeout: 900_000,
          hookTimeout: 900_000,
          maxWorkers: 2,
          sequence: { groupOrder: 1 },
        },
      },
      {
        test: {
          ...common,
          name: 'together',
          include: ['tests/{integration,faults}/**/*.test.ts'],
          exclude: [...TIMED, ...ALONE, ...UNTIMED],
          // Many of them mostly wait, so it takes six to keep two cores busy.
          maxWorkers: 6,
          sequence: { groupOrder: 2 },
        },
      },
      { test: { ...common, name: 'timed', include: TIMED, maxWorkers: 2, sequence: { groupOrder: 3 } } },
      { test: { ...common, name: 'alone', include: ALONE, maxWorkers: 1, sequence: { groupOrder: 4 } } },
    ],
  },
});
