import { expect, test } from 'vitest';
import { ProcessTree } from '../../runner/probes/hosts/tree.ts';

type Row = [pid: number, parent: number, cpuMs: number, childrenCpuMs?: number, startedAt?: number];

/** The CPU that a tree under process 10 is found to use between each table and the next. */
function used(tables: Row[][], excluded: number[] = []): number[] {
  const tree = new ProcessTree();
  return tables
    .map(
      (rows) =>
        new Map(
          rows.map(([pid, parent, cpuMs, childrenCpuMs = 0, startedAt = 0]) => [
            pid,
            { pid, parent, cpuMs, childrenCpuMs, startedAt, memory: 1 },
          ]),
        ),
    )
    .map((table) => tree.update(table, [10], excluded));
}

test('what was used before the first sample does not count, and neither do strangers', () => {
  expect(
    used([
      [
        [10, 1, 5000],
        [11, 10, 900],
        [20, 1, 0],
      ],
      [
        [10, 1, 5100],
        [11, 10, 950],
        [20, 1, 999],
      ],
    ]),
  ).toEqual([0, 150]);
});

test('a child counts once, from its birth to its exit', () => {
  expect(
    used([
      [[10, 1, 0]],
      [
        [10, 1, 0],
        [11, 10, 300],
        [12, 11, 100],
      ],
      [[10, 1, 0, 450]],
    ]),
  ).toEqual([0, 400, 50]);
});

test("a child counts once, though it is gone a sample before its time is in its parent's", () => {
  expect(
    used([
      [[10, 1, 0]],
      [
        [10, 1, 0],
        [11, 10, 300],
      ],
      [[10, 1, 0]],
      [[10, 1, 0, 320]],
    ]),
  ).toEqual([0, 300, 0, 20]);
});

test('a child whose time never reaches its parent takes nothing from later ones', () => {
  expect(
    used([
      [[10, 1, 0]],
      [
        [10, 1, 0],
        [11, 10, 300],
      ],
      [[10, 1, 0]],
      [[10, 1, 0]],
      [[10, 1, 0, 80]],
    ]),
  ).toEqual([0, 300, 0, 0, 80]);
});

test('a child that lived between two samples counts', () => {
  expect(used([[[10, 1, 0]], [[10, 1, 10, 200]]])).toEqual([0, 210]);
});

test('an orphan stays in the tree, and a stranger that gets its pid does not join it', () => {
  expect(
    used([
      [
        [10, 1, 0],
        [11, 10, 0],
      ],
      [[11, 1, 70]],
      [[11, 1, 500, 0, 99]],
    ]),
  ).toEqual([0, 70, 0]);
});

test("busload's workers under the app's process are not the app, alive or ended", () => {
  expect(
    used(
      [
        [
          [10, 1, 0],
          [11, 10, 0],
        ],
        [
          [10, 1, 20],
          [11, 10, 900],
        ],
        [[10, 1, 30, 950]],
      ],
      [11],
    ),
  ).toEqual([0, 20, 10]);
});
