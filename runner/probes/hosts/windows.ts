// Lists the processes of a Windows machine. One PowerShell stays open for it: starting one takes about a second of CPU,
// and nobody can tell when in that time it read its counters.
import { spawn, type ChildProcessByStdio } from 'node:child_process';
import type { Socket } from 'node:net';
import { createInterface } from 'node:readline';
import type { Readable, Writable } from 'node:stream';
import { valueWithin } from '../../core/clock.ts';
import { ownGroup } from '../../core/own-group.ts';
import type { ProcessInfo, ProcessTable, Snapshot } from './processes.ts';

const ANSWER_MS = 20_000;
/** Win32_Process counts CPU time in units of 100 ns. */
const UNITS_PER_MS = 10_000;
const END = 'end of list';
const NUMBERS = [
  'ProcessId',
  'ParentProcessId',
  'CreationDate.Ticks',
  'KernelModeTime',
  'UserModeTime',
  'WorkingSetSize',
  'ThreadCount',
];
const FIELDS = [...NUMBERS, 'Name'];
const PROPERTIES = FIELDS.map((field) => field.split('.')[0]).join();
const ROW = FIELDS.map((field) => `$($_.${field})`).join('|');
/** It calls no .NET method, which a managed laptop may forbid. */
const QUERY = `Get-CimInstance -ClassName Win32_Process -Property ${PROPERTIES} | ForEach-Object { "${ROW}" }\n'${END}'\n`;
const POWERSHELL = ['powershell.exe', '-NoLogo', '-NoProfile', '-NonInteractive', '-Command', '-'];

type Listing = Pick<Snapshot, 'table' | 'atMs'>;

function parseRow(row: string): ProcessInfo {
  const fields = row.split('|');
  const [pid = 0, parent = 0, startedAt = 0, kernel = 0, user = 0, memory = 0, threads] = fields.map(Number);
  const title = fields[NUMBERS.length]?.replace(/\.exe$/i, '');
  const cpuMs = Math.round((kernel + user) / UNITS_PER_MS);
  return { pid, parent, startedAt, cpuMs, childrenCpuMs: 0, memory, threads, title };
}

function parseTable(rows: string[]): ProcessTable {
  // Process 0 stands for idle time.
  const processes = rows.map(parseRow).filter(({ pid, title }) => pid > 0 && title !== undefined);
  const table = new Map(processes.map((one) => [one.pid, one]));
  // An orphan keeps its parent's pid, which Windows soon gives to another process.
  for (const one of processes) if ((table.get(one.parent)?.startedAt ?? 0) > one.startedAt) one.parent = 0;
  return table;
}

/** It keeps no process alive, and ends when its input closes. */
class Shell {
  private readonly child: ChildProcessByStdio<Writable, Readable, null>;
  private readonly lines: AsyncIterator<string, undefined>;

  constructor([program = '', ...args]: string[]) {
    const child = spawn(program, args, { ...ownGroup(), stdio: ['pipe', 'pipe', 'ignore'] });
    this.child = child;
    this.lines = createInterface(child.stdout)[Symbol.asyncIterator]();
    // A failure shows as the end of its output.
    for (const emitter of [child, child.stdin]) emitter.on('error', () => undefined);
    for (const handle of [child, child.stdin as Socket, child.stdout as Socket]) handle.unref();
  }

  async list(): Promise<Listing> {
    const askedAt = performance.now();
    this.child.stdin.write(QUERY);
    const rows = await valueWithin(ANSWER_MS, this.answer());
    const atMs = (askedAt + performance.now()) / 2;
    const table = parseTable(rows ?? []);
    if (table.size === 0) throw new Error("PowerShell did not list this machine's processes");
    return { table, atMs };
  }

  close(): void {
    this.child.kill();
  }

  private async answer(): Promise<string[] | undefined> {
    const rows: string[] = [];
    for (;;) {
      const { value } = await this.lines.next();
      if (value === undefined) return undefined;
      if (value.endsWith(END)) return rows;
      rows.push(value);
    }
  }
}

export class WindowsProcesses {
  private shell: Shell | undefined;
  private listing: Promise<Listing> | undefined;

  constructor(private readonly command = POWERSHELL) {}

  /** All processes, and when their counters were read. Callers that ask at the same time share one answer. */
  list(): Promise<Listing> {
    this.listing ??= this.ask().finally(() => (this.listing = undefined));
    return this.listing;
  }

  close(): void {
    this.shell?.close();
    this.shell = undefined;
  }

  private async ask(): Promise<Listing> {
    try {
      if (!this.shell) {
        this.shell = new Shell(this.command);
        // The first answer waits for PowerShell to start, so its time says nothing.
        await this.shell.list();
      }
      return await this.shell.list();
    } catch (error) {
      this.close();
      throw error;
    }
  }
}
