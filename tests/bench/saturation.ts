// Whether the generator knows when it is the problem, and only then. It needs the machine to itself.
import { Project, SURVEY } from '../support/cli.ts';
import { startFixture } from '../support/fixture.ts';

const CASES: [name: string, delayMs: number, flags: string][] = [
  ['60 eager users, a fast app', 0, '--users 60 --duration 20s --think-scale 0'],
  ['4 eager users, an app that takes 3 s', 3000, '--users 4 --duration 20s --think-scale 0'],
  ...Array.from({ length: 10 }, (_, run): [string, number, string] => [
    `calm run ${run + 1}`,
    100,
    '--users 8 --duration 10s --think-scale 0.2',
  ]),
];

export async function main(): Promise<void> {
  const rows: Record<string, object> = {};
  for (const [name, delayMs, flags] of CASES) {
    const [app, folder] = [await startFixture(['--delay', `answers.save=${delayMs}`]), new Project()];
    try {
      await folder.cli('run', SURVEY, '--url', app.url, '--out', 'out', ...flags.split(' '));
      const { status, generator } = folder.summary('out');
      rows[name] = {
        status,
        'saturated s': generator.saturatedSeconds,
        'CPU %': generator.cpu.mean,
        'users it could carry': generator.capacity,
      };
    } finally {
      folder.remove();
      await app.stop();
    }
  }
  console.table(rows);
}
