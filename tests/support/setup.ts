// vitest runs this before each test file. Files share a process, so each must leave it as it found it.
import { mkdirSync, rmSync } from 'node:fs';
import { afterAll, vi } from 'vitest';
import { folder } from '../unit/files/scratch.ts';

mkdirSync(folder, { recursive: true });

afterAll(() => {
  vi.useRealTimers();
  rmSync(folder, { recursive: true, force: true });
});
