// What a million keys add to the memory of the coordinator, which does the audit. The config's function gives them one by one, as a
// database's cursor does, or as one list.
import { join } from 'node:path';
import { Project, ROOT } from '../support/cli.ts';
import { startSite } from '../support/site.ts';
import { measure } from './measure.ts';

const VISITS = 1000;
const LIMIT_MB = 200;

async function run(url: string, keysEach: number, asList: boolean) {
  const project = new Project({
    'j.ts': `import { protocolJourney } from 'busload';
export default protocolJourney('saver', async ({ http, audit, visit }) => {
  await http.get('/');
  for (let n = 0; n < ${keysEach}; n++) audit.saved('answers', 'participant-' + visit.id + '-question-' + n);
});`,
    // Visit 7's answers are lost, and visit 8's stand in their place, and so twice.
    'busload.config.ts': `let readings = 0;
function* keys() {
  if (readings++ === 0) return;
  for (let visit = 1; visit <= ${VISITS}; visit++)
    for (let n = 0; n < ${keysEach}; n++) yield ['participant', visit === 7 ? 8 : visit, 'question', n].join('-');
}
export default {
  timeouts: { settle: '5s' },
  audit: { answers: () => ${asList ? '[...keys()]' : 'keys()'} },
  thresholds: { 'audit.lost': 'rate<1', 'audit.duplicated': 'rate<1' },
  teardown: () => console.log('peak', process.resourceUsage().maxRSS),
};`,
  });
  try {
    const args = `run j.ts --url ${url} --rate 200/s --visits ${VISITS} --workers 2 --allow-saturation --out run`;
    const argv = [process.execPath, join(ROOT, 'bin/busload.js'), ...args.split(' ')];
    const { cpuMs, stdout } = await measure({ argv, cwd: project.folder, env: {} }, async () => true);
    const counts = project.summary('run').audit!.answers!;
    if (counts.saved !== VISITS * keysEach || counts.lost !== keysEach || counts.duplicated !== keysEach)
      throw new Error(`The audit counted ${JSON.stringify(counts)}`);
    return {
      keys: counts.saved,
      'CPU s': Math.round(cpuMs / 100) / 10,
      given: asList ? 'as a list' : 'one by one',
      'peak MB': Math.round((Number(/peak (\d+)/.exec(stdout)![1]) * 1024) / 1e6),
    };
  } finally {
    project.remove();
  }
}

export async function main(): Promise<void> {
  const site = await startSite({ '/': '' });
  try {
    const rows = [
      await run(site.url, 1, false),
      await run(site.url, 1000, false),
      await run(site.url, 1000, true),
    ];
    const added = (row: (typeof rows)[number]) => row['peak MB'] - rows[0]!['peak MB'];
    console.table(
      rows.map((row) => ({ ...row, 'added MB': added(row), 'of the limit': added(row) / LIMIT_MB })),
    );
  } finally {
    site.stop();
  }
}
