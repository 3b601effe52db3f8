// What a machine needs of the project: its files, and its share of the data.
import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join, relative, resolve, sep } from 'node:path';
import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import type { ObjectStore } from '@nats-io/obj';
import { UsageError } from '../core/errors.ts';
import type { Job, Rows } from '../core/job.ts';
import type { Share } from '../core/machines.ts';
import type { Plan } from '../core/plan.ts';
import { dealRows } from '../schedule/shares.ts';

const MAX_BYTES = 100e6;
const MAX_FILES = 10_000;

type DataRow = Record<string, string>;

export interface ProjectBundle {
  /** Its paths are relative to the project's root. It has no probes: those stay here, with their passwords. */
  plan: Plan;
  cwd: string;
  files: Record<string, string>;
}

function* filesIn(path: string): Generator<string, void, void> {
  if (!statSync(path).isDirectory()) return yield path;
  for (const name of readdirSync(path))
    if (!['.git', 'node_modules'].includes(name)) yield* filesIn(join(path, name));
}

function isInside(folder: string, path: string): boolean {
  return path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep);
}

export function packProject(plan: Plan, given: string[]): ProjectBundle {
  const states = plan.scenarios.flatMap(({ use }) =>
    typeof use.storageState === 'string' ? use.storageState : [],
  );
  const paths = new Set<string>();
  let bytes = 0;
  for (const start of [...given, ...states]) {
    for (const path of filesIn(start)) {
      if (!paths.has(path)) bytes += statSync(path).size;
      paths.add(path);
      if (paths.size > MAX_FILES || bytes > MAX_BYTES)
        throw new UsageError(
          `with ${path}, there is over 100 MB or 10,000 files to ship`,
          'give --ship only what the journey reads',
        );
    }
  }
  let root = process.cwd();
  while (![...paths].every((path) => isInside(root, path)) && dirname(root) !== root) root = dirname(root);
  const portable = (path: string): string => relative(root, path).replaceAll(sep, '/');
  return {
    plan: { ...withPaths(plan, portable), probes: {} },
    cwd: portable(process.cwd()),
    files: Object.fromEntries([...paths].map((path) => [portable(path), readFileSync(path, 'base64')])),
  };
}

export function withPaths(plan: Plan, map: (path: string) => string): Plan {
  const { playwrightConfig } = plan.suite;
  return {
    ...plan,
    suite: { ...plan.suite, playwrightConfig: playwrightConfig && map(playwrightConfig) },
    scenarios: plan.scenarios.map(({ journey, use, ...scenario }) => ({
      ...scenario,
      journey: map(journey),
      use: typeof use.storageState === 'string' ? { ...use, storageState: map(use.storageState) } : use,
    })),
  };
}

export function resolveInside(root: string, path: string): string {
  if (isInside(root, resolve(root, path))) return resolve(root, path);
  throw new UsageError(`${path} lies outside the project`, 'keep the journey and its imports on one drive');
}

/** Stores JSON Lines, since a table may be larger than a string can be. */
async function put(bucket: ObjectStore, name: string, lines: unknown[]): Promise<void> {
  const data = Buffer.concat(lines.map((line) => Buffer.from(`${JSON.stringify(line)}\n`)));
  await bucket.putBlob({ name }, await promisify(gzip)(data, { level: 1 }));
}

async function* get<Line>(bucket: ObjectStore, name: string): AsyncIterable<Line> {
  const blob = await bucket.getBlob(name);
  if (!blob) throw new UsageError(`the broker no longer has the run's ${name}`, 'start the run again');
  const data = await promisify(gunzip)(blob);
  let start = 0;
  for (let end = data.indexOf('\n'); end >= 0; end = data.indexOf('\n', start)) {
    yield JSON.parse(data.toString('utf8', start, end)) as Line;
    start = end + 1;
  }
}

export async function upload(
  bucket: ObjectStore,
  { files }: ProjectBundle,
  { plan, tables }: Pick<Job, 'plan' | 'tables'>,
  shares: Share[][],
): Promise<void> {
  await put(bucket, 'project', Object.entries(files));
  for (const [file, owners] of dealRows(plan, shares).entries()) {
    const rowsByMachine = (owners ? shares : [[]]).map((): number[] => []);
    for (let row = 0; row < (plan.data[file]?.rows ?? 0); row++) rowsByMachine[owners?.[row] ?? 0]?.push(row);
    for (const [machine, rows] of rowsByMachine.entries()) {
      const lines = rows.map((row) => [row, tables[file]?.row(row)]);
      await put(bucket, owners ? `data-${file}-${machine + 1}` : `data-${file}`, lines);
    }
  }
}

/** Writes the project under `root`, and returns the machine's rows. */
export async function download(
  bucket: ObjectStore,
  root: string,
  plan: Plan,
  machine: number,
): Promise<Rows[]> {
  for await (const [name, base64] of get<[string, string]>(bucket, 'project')) {
    const path = resolveInside(root, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, base64, 'base64');
  }
  const tables: Rows[] = [];
  for (const [file, { mode }] of plan.data.entries()) {
    const name = mode === 'cycle' || mode === 'random' ? `data-${file}` : `data-${file}-${machine}`;
    const rows = new Map<number, DataRow>();
    for await (const [index, row] of get<[number, DataRow]>(bucket, name)) rows.set(index, row);
    tables.push({
      has: (index) => rows.has(index),
      row(index) {
        const row = rows.get(index);
        if (!row) throw new Error(`row ${index} was dealt to another machine`);
        return row;
      },
    });
  }
  return tables;
}
