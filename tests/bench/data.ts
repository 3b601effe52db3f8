import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { LIMITS } from '../../runner/config/files/limits.ts';

interface Reading {
  ms: number;
  keptBytes: number;
  refused: boolean;
}

const READER = new URL('../../dist/runner/config/files/data.js', import.meta.url).href;

// A process of its own for each reading, so that one's garbage does not count against the next.
const MEASURE = `
  const { readData } = await import(process.argv[1]);
  const held = async () => {
    // V8 holds on to the subject of the last match until the next one.
    /./.test('x');
    for (let pass = 0; pass < 3; pass++) await new Promise((resolve) => setTimeout(resolve, 10)).then(gc);
    const { heapUsed, external } = process.memoryUsage();
    return heapUsed + external;
  };
  const [heldBefore, start] = [await held(), performance.now()];
  globalThis.table = await readData(process.argv[2]).catch((error) => {
    if (!error.message.includes('past the limit')) throw error;
  });
  const ms = performance.now() - start;
  console.log(JSON.stringify({ ms, keptBytes: (await held()) - heldBefore, refused: !table }));
`;

const FORMATS: Record<string, { header: string; row: (index: number) => string }> = {
  csv: {
    header: 'id,email,password,name,zip\n',
    row: (index) => `${index},user${index}@example.com,pw${index * 7},"Doe, Zoë ${index}",02134\n`,
  },
  jsonl: {
    header: '',
    row: (index) =>
      `{"id":${index},"email":"user${index}@example.com","password":"pw${index * 7}","name":"Doe, Zoë ${index}","zip":"02134"}\n`,
  },
};

/** Prints how time and memory grow with a data file's rows, and how fast a file past a limit is refused. */
export async function main(): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), 'busload-bench-'));
  try {
    for (const [format, { header, row }] of Object.entries(FORMATS)) {
      const path = join(folder, `people.${format}`);
      const [small, large] = [100_000, 1_000_000].map((rows) => {
        writeFileSync(path, header + Array.from({ length: rows }, (_, index) => row(index)).join(''));
        const reading = measure(path);
        const { size } = statSync(path);
        console.log(
          `data ${format}, ${rows.toLocaleString('en-US')} rows (${(size / 2 ** 20).toFixed(0)} MiB): ` +
            `${reading.ms.toFixed(0)} ms, keeps ${ratio(reading.keptBytes, size)} the file's size`,
        );
        return reading;
      }) as [Reading, Reading];
      console.log(
        `data ${format}, 10× the rows: ${ratio(large.ms, small.ms)} the time, ` +
          `${ratio(large.keptBytes, small.keptBytes)} the memory`,
      );
    }

    const path = join(folder, 'too-large.csv');
    writeFileSync(path, `code\n${'x\n'.repeat(LIMITS.rows * 1.1)}`);
    printRefusal('rows', measure(path));
    truncateSync(path, LIMITS.bytes + 1);
    printRefusal('bytes', measure(path));
  } finally {
    rmSync(folder, { recursive: true });
  }
}

function measure(path: string): Reading {
  const args = ['--expose-gc', '--input-type=module', '--eval', MEASURE, READER, path];
  return JSON.parse(execFileSync(process.execPath, args, { encoding: 'utf8' })) as Reading;
}

function printRefusal(limit: string, { ms, refused }: Reading): void {
  if (!refused) throw new Error(`a data file past the limit of ${limit} was read`);
  console.log(`data past the limit of ${limit}: refused in ${ms.toFixed(0)} ms`);
}

function ratio(a: number, b: number): string {
  return `${(a / b).toFixed(1)}×`;
}
