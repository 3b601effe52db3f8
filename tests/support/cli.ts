import { spawn, type ChildProcess } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Summary } from '../../runner/core/summary.ts';
import { Jitis } from '../../runner/loader/jiti.ts';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const SURVEY = join(ROOT, 'journeys/survey.ts');

export interface Ended {
  code: number | null;
  stdout: string;
  stderr: string;
  /** Both streams. */
  output: string;
}

export interface Started {
  child: ChildProcess;
  ended: Promise<Ended>;
  /** Resolves to the first match in what it has printed. */
  printed(pattern: RegExp): Promise<RegExpExecArray>;
}

/** The source of a journey with this body. */
export function journeyOf(body: string, name = 'test'): string {
  return `import { journey, expect } from 'busload';
export default journey(${JSON.stringify(name)}, async ({ page, context, step, think, random, visit, data, metrics, person, shared, audit }) => {
${body}
});
`;
}

/** Code that holds its thread for that long, as a busy loop would, but takes no CPU from the other tests. */
export function block(ms: number): string {
  return `Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ${ms})`;
}

const jiti = new Jitis().forFile(join(ROOT, 'journey.ts'));

/** Puts a file's code in the cache of `compile-cache.cjs`. Babel takes 10 ms here, and 200 ms in a new process. */
function compileAhead(filename: string, source: string): void {
  if (/\.m?[jt]s$/.test(filename) && /\b(import|export)\b/.test(source))
    jiti.transform({ filename, source, ts: filename.endsWith('ts'), async: true });
}

/** An empty folder with no node_modules, in which to run the built CLI. */
export class Project {
  readonly folder = mkdtempSync(join(tmpdir(), 'bt-'));
  /** The runs' own temporary folder, to see what they leave behind. */
  readonly temp = join(this.folder, 't');
  private readonly children = new Set<ChildProcess>();
  private runs = 0;

  constructor(files: Record<string, string> = {}) {
    mkdirSync(this.temp);
    this.write(files);
  }

  write(files: Record<string, string>): this {
    for (const [name, text] of Object.entries(files)) {
      mkdirSync(dirname(join(this.folder, name)), { recursive: true });
      writeFileSync(join(this.folder, name), text);
      compileAhead(join(this.folder, name), text);
    }
    return this;
  }

  read(name: string): string {
    return readFileSync(join(this.folder, name), 'utf8');
  }

  has(name: string): boolean {
    return existsSync(join(this.folder, name));
  }

  summary(out: string): Summary {
    return JSON.parse(this.read(`${out}/summary.json`));
  }

  /** With `node`, the arguments are Node's instead of busload's. `via` is a command that runs Node. */
  start(args: string[], { env = {}, node = false, via = [] as string[] } = {}): Started {
    const [command, ...rest] = [
      ...via,
      process.execPath,
      ...(node ? [] : [join(ROOT, 'bin/busload.js')]),
      ...args,
    ];
    const child = spawn(command!, rest, {
      cwd: this.folder,
      env: { ...process.env, TMPDIR: this.temp, ...env },
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    this.children.add(child);
    const seen = { stdout: '', stderr: '', output: '' };
    for (const stream of ['stdout', 'stderr'] as const) {
      child[stream].setEncoding('utf8').on('data', (text) => {
        seen[stream] += text;
        seen.output += text;
        child.emit('printed');
      });
    }
    const ended = new Promise<Ended>((resolve) => child.once('close', (code) => resolve({ code, ...seen })));
    const printed = (pattern: RegExp) =>
      new Promise<RegExpExecArray>((resolve, reject) => {
        const look = () => pattern.test(seen.output) && resolve(pattern.exec(seen.output)!);
        child.on('printed', look);
        look();
        void ended.then(() => reject(new Error(`It ended without printing ${pattern}:\n${seen.output}`)));
      });
    return { child, ended, printed };
  }

  cli(...args: string[]): Promise<Ended> {
    return this.start(args).ended;
  }

  /**
   * A run that reaches its load, with the defaults that users get. Other tests keep the cores busy, and busload then
   * gives no verdict to a run of over 4 s, and withholds times that are mostly a page's own work. A test that needs
   * such a verdict or time passes `--allow-saturation`.
   */
  async run(...args: string[]): Promise<Ended & { summary: Summary; out: string }> {
    const out = `run-${++this.runs}`;
    const ended = await this.cli('run', '--out', out, ...args);
    if (!this.has(`${out}/summary.json`))
      throw new Error(`No summary; exit code ${ended.code}:\n${ended.output}`);
    return { ...ended, out, summary: this.summary(out) };
  }

  remove(): void {
    for (const child of this.children) child.kill('SIGKILL');
    rmSync(this.folder, { recursive: true, force: true, maxRetries: 5 });
  }
}
