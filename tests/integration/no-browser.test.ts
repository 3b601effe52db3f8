import { expect, test } from 'vitest';
import { project } from '../support/scratch.ts';
import { freePort } from '../support/servers.ts';

// Elsewhere a browser is also found off the PATH.
test.runIf(process.platform === 'linux')(
  'a download that fails is told by its cause, with no stack',
  async () => {
    const folder = project({});
    const env = {
      PATH: folder.temp,
      BUSLOAD_BROWSER: '',
      PLAYWRIGHT_BROWSERS_PATH: folder.temp,
      PLAYWRIGHT_DOWNLOAD_HOST: `http://127.0.0.1:${await freePort()}`,
      NO_PROXY: '127.0.0.1',
    };
    const { code, stderr } = await folder.start(['init', '--install'], { env }).ended;
    expect(code).toBe(2);
    expect(stderr).toMatch(/could not install a browser: the download failed \(connect ECONNREFUSED/);
    expect(stderr.trim().split('\n').length, stderr).toBeLessThanOrEqual(4);
  },
);
