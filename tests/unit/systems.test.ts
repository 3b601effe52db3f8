// What busload reads of Windows and macOS. The outputs here are written from the documented formats, and the tests of
// "this system" check the real thing wherever they run.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { ownGroup } from '../../runner/core/own-group.ts';
import { localHost } from '../../runner/probes/hosts/local.ts';
import { ProcessReader } from '../../runner/probes/hosts/processes.ts';
import { ProcessTree } from '../../runner/probes/hosts/tree.ts';
import { WindowsProcesses } from '../../runner/probes/hosts/windows.ts';
import { localPorts, openFiles } from '../../runner/probes/system-limits.ts';

describe('processes on Windows', () => {
  const windows = (...lists: string[][]) => {
    const script = fileURLToPath(new URL('../support/powershell.js', import.meta.url));
    const processes = new WindowsProcesses([process.execPath, script, JSON.stringify(lists)]);
    onTestFinished(() => processes.close());
    return processes;
  };
  // Pid, parent, ticks at its start, kernel and user time in units of 100 ns, bytes, threads and name.
  const listAt = (second: number) => [
    `0|0||${9e9 + second * 1e7}|0|8192|8|System Idle Process`,
    '4120|900|639342720000000000|156250|312500|5242880|1|cmd.exe',
    `5208|4120|639342720010000000|${second * 1_400_000}|${second * 8_000_000}|73400320|12|node.exe`,
    // It is older than 5208, so its parent was an earlier process with that pid.
    `3004|5208|639342000000000000|0|${second * 5_000_000}|1048576|3|OneDrive.exe`,
  ];

  test('a process that uses 94% of a core is read as that, from one PowerShell', async () => {
    const processes = windows(listAt(0), listAt(4), listAt(5));
    const tree = new ProcessTree();
    tree.update((await processes.list()).table, [4120]);
    const [one, other] = await Promise.all([processes.list(), processes.list()]);
    expect(tree.update(one.table, [4120])).toBe(940);
    expect([...tree.members.keys()]).toEqual([4120, 5208]);
    expect(one.table.get(5208)).toMatchObject({ title: 'node', memory: 70 * 2 ** 20, threads: 12 });
    expect(other).toBe(one);
  });

  test("PowerShell's start is not in the time of a reading", async () => {
    // Each reading looks at the clock when it asks, and when it has the answer.
    const clock = [0, 3000, 3000, 3100];
    const processes = windows(listAt(0), listAt(3));
    const now = vi.spyOn(performance, 'now').mockImplementation(() => clock.shift() ?? 3100);
    const { atMs } = await processes.list().finally(() => now.mockRestore());
    expect(atMs).toBe(3050);
  });

  test('a PowerShell that ends is started again, and one that is missing is an error', async () => {
    const processes = windows(listAt(0), listAt(1));
    await processes.list();
    await expect(processes.list()).rejects.toThrow("PowerShell did not list this machine's processes");
    expect((await processes.list()).table.size).toBe(3);
    await expect(new WindowsProcesses(['no-such-program']).list()).rejects.toThrow('PowerShell did not list');
  });
});

describe('limits', () => {
  const system = (platform: NodeJS.Platform, outputs: Record<string, string>) => ({
    platform,
    read: () => undefined,
    output: (_: string, args: string[]) => outputs[args.at(-1)!],
  });
  const netsh = (title: string, start: string, count: string) => ({
    tcp: `\r\n${title}\r\n---------------------------------\r\n${start}\r\n${count}\r\n\r\n`,
  });

  test.each([
    ['darwin', { 'net.inet.ip.portrange.last': '49152\n65535\n' }, 16_384],
    ['darwin', { 'net.inet.ip.portrange.last': '16384\n65535\n' }, 49_152],
    [
      'win32',
      netsh('Protocol tcp Dynamic Port Range', 'Start Port      : 1025', 'Number of Ports : 64510'),
      64_510,
    ],
    [
      'win32',
      netsh('Dynamischer Portbereich', 'Startport       : 49152', 'Anzahl von Ports : 16384'),
      16_384,
    ],
    ['win32', {}, undefined],
  ] as const)('the local ports of %s: %#', (platform, outputs, ports) => {
    expect(localPorts(system(platform, outputs))).toBe(ports);
  });

  test.each([
    ['1048575', 61_440],
    ['unlimited', 61_440],
    ['10240', 10_240],
  ])("open files on macOS are the lower of ulimit's %s and the kernel's", (ulimit, files) => {
    const outputs = { 'ulimit -n': `${ulimit}\n`, 'kern.maxfilesperproc': '61440\n' };
    expect(openFiles(system('darwin', outputs))).toBe(files);
  });
});

describe('this system', () => {
  test('tells its local ports', () => expect(localPorts()).toBeGreaterThan(1000));

  test("a child's CPU time is read as the child itself counts it", async () => {
    const source = `const usedMs = () => Object.values(process.cpuUsage()).reduce((a, b) => a + b) / 1000;
      process.on('message', () => { for (const end = usedMs() + 300; usedMs() < end; ); process.send(usedMs()); });
      process.send(usedMs());`;
    const child = spawn(process.execPath, ['-e', source], {
      ...ownGroup(),
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    });
    onTestFinished(() => void child.kill());
    const reader = new ProcessReader(localHost);
    const tree = new ProcessTree();
    const read = async () => tree.update((await reader.read([child.pid!])).table, [child.pid!]);
    const [before] = await once(child, 'message');
    await read();
    child.send('work');
    const [after] = await once(child, 'message');
    // The system counts in ticks of up to 16 ms, for user and kernel time each.
    expect(Math.abs((await read()) - (after - before))).toBeLessThan(70);
  });
});
