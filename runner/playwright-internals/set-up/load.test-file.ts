// The test of the project that stands for the load. Playwright runs it after every set-up, and before any teardown.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { test } from '@playwright/test';
import { readOrder, RELEASE_FILE } from './messages.ts';

const POLL_MS = 100;

test('the load', async () => {
  const { folder } = readOrder();
  // The reporter passes it on.
  await test.step(JSON.stringify(process.env), () => undefined);
  while (existsSync(folder) && !existsSync(join(folder, RELEASE_FILE))) await sleep(POLL_MS);
});
