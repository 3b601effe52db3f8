import { readdirSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { describe, test } from 'vitest';
import { whyUnreachable } from '../../runner/coordinator/app.ts';
import { Project, ROOT } from '../support/cli.ts';
import { startSite } from '../support/site.ts';

const APP = join(ROOT, 'dist/fixtures/survey/server/main.js');
const journey = (body: string) => `import { ddpJourney } from 'busload';
export default ddpJourney('ride', async ({ http, step, think, data, visit }) => { ${body} });`;

async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await new Promise((resolve) => server.once('listening', resolve));
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}

describe.concurrent('studies', () => {
  test('a search finds a door that lets three in, and uses no row or id twice', async ({
    expect,
    onTestFinished,
  }) => {
    let inside = 0;
    const seen = [];
    const site = await startSite({
      '/': (request, response) => {
        seen.push(new URL(request.url, 'http://a').searchParams);
        if (inside === 3) return void setTimeout(() => response.writeHead(503).end(), 300);
        inside++;
        setTimeout(() => (inside--, response.end()), 300);
      },
    });
    const project = new Project({
      'ride.ts': journey(`await step('enter', () => http.get('/?seat=' + data.seat + '&id=' + visit.id));`),
      'seats.csv': `seat\n${Array.from({ length: 2000 }, (_, row) => `s${row}`).join('\n')}`,
    });
    onTestFinished(() => (site.stop(), project.remove()));
    const flags = `--url ${site.url} --users 3 --max-users 4 --duration 2s --warmup 1s --data seats.csv --out study --json --allow-saturation`;
    const { code, stdout, stderr } = await project.cli(
      'capacity',
      'ride.ts',
      ...flags.split(' '),
      '--threshold',
      'visit.failed: rate<0.01',
    );
    expect(code, stderr).toBe(0);
    const study = JSON.parse(stdout);
    expect(study).toMatchObject({ users: 3, failsAt: 4, interval: [3, 4], endedBy: 'app' });
    expect(study.failed).toMatchObject({ criterion: 'visit.failed: rate<0.01', limit: 0.01, ok: false });
    expect(study.failed.value).toBeGreaterThan(0.1);
    const tried = study.levels.map(({ load, verdict }) => `${load} ${verdict}`);
    expect([...new Set(tried)]).toEqual(['3 holds', '4 fails']);
    expect(tried.length).toBeGreaterThanOrEqual(4);
    for (const { hostSlowdown } of study.levels) expect(hostSlowdown).toBeGreaterThanOrEqual(1);
    for (const key of ['seat', 'id'])
      expect(new Set(seen.map((query) => query.get(key))).size).toBe(seen.length);
    const { visits } = project.summary(`study/${study.levels[1].run}`);
    expect(visits.started).toBe(visits.passed + visits.failed + visits.interrupted);
    expect(visits.interrupted).toBeGreaterThanOrEqual(0);
    expect(visits.interrupted).toBeLessThanOrEqual(4);
    expect(project.read('study/report.html')).toContain('Holds 3 users, fails at 4');
  });

  test('a sweep that is killed leaves no server, resumes, and goes past a cell that does not start', async ({
    expect,
    onTestFinished,
  }) => {
    const url = `http://127.0.0.1:${await freePort()}`;
    const project = new Project({
      'ride.ts': `import { appendFileSync } from 'node:fs';\n${journey(`appendFileSync('ids.txt', visit.id + ' ');
await step('look up', () => http.get('/api/departures?stop=1'));`)}`,
      'busload.config.ts': `import { appendFileSync } from 'node:fs';
export default {
  url: '${url}', load: { users: 4, duration: '2s' }, allowSaturation: true, scenarios: { ride: { journey: 'ride.ts' } },
  sweep: { matrix: { slots: [1, 2, 0] }, beforeCell: ({ slots }) => appendFileSync('cells.txt', String(slots)) },
  server: ({ slots }) => ({ command: 'node ${APP} --port ${new URL(url).port} --service /api/departures=200 --slots ' + slots }),
};`,
    });
    onTestFinished(() => project.remove());
    const first = project.start(['sweep']);
    await first.printed(/\[2\/3\] slots 2; about .* left/);
    await expect.poll(() => whyUnreachable(url), { timeout: 60_000, interval: 20 }).toBeUndefined();
    first.child.kill('SIGKILL');
    await expect.poll(() => whyUnreachable(url), { timeout: 20_000 }).toBe('nothing is listening there');

    expect(await project.cli('sweep', '--resume', '--duration', '3s')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('another matrix, load or journey'),
    });
    const { code, stdout, stderr } = await project.cli('sweep', '--resume', '--json');
    expect([code, project.read('cells.txt')], stderr).toEqual([3, '1220']);
    const ids = project.read('ids.txt').trim().split(' ');
    expect(new Set(ids).size).toBe(ids.length);
    const { rows } = JSON.parse(stdout);
    // Each slot serves five a second, and the four users' last visits finish.
    expect(rows[0].passed).toBeLessThanOrEqual(14);
    expect(rows[1].passed).toBeGreaterThan(rows[0].passed);
    expect(rows[2]).toMatchObject({
      passed: null,
      problems: [expect.stringContaining('server command ended')],
    });
    const [folder] = readdirSync(join(project.folder, 'busload-runs'));
    expect(project.read(`busload-runs/${folder}/table.md`)).toContain('(runs/slots-1/report.html)');
    expect(project.read(`busload-runs/${folder}/table.csv`).trim().split('\n')).toHaveLength(4);
    expect(await whyUnreachable(url)).toBeDefined();
  });
});
