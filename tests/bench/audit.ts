// What a million keys add to the memory of all of busload's processes. The config's function makes its own list.
import { join } from 'node:path';
import { Project, ROOT } from '../support/cli.ts';
import { startSite } from '../support/site.ts';
import { measure } from './measure.ts';

const VISITS = 1000;
const LIMIT_MB = 200;

async function run(url: string, keysEach: number) {
  const project = new Project({
    'j.ts': `import { protocolJourney } from 'busload';
export default protocolJourney('saver', async ({ http, audit, visit }) => {
  await http.get('/');
  for (let n = 0; n < ${keysEach}; n++) audit.saved('answers', 'participant-' + visit.id + '-question-' + n);
});`,
    // Visit 7's answers are lost, and visit 8's stand in their place, and so twice.
    'busload.config.ts': `let readings = 0;
export default {
  timeouts: { settle: '2s' },
  audit: { answers: () => readings++ === 0 ? [] : Array.from({ length: ${VISITS * keysEach} }, (_, at) => {
    const visit = 1 + Math.floor(at / ${keysEach});
    return 'participant-' + (visit === 7 ? 8 : visit) + '-question-' + (at % ${keysEach});
  }) },
  thresholds: { 'audit.lost': 'rate<1', 'audit.duplicated': 'rate<1' },
  teardown: () => console.log('peak', process.resourceUsage().maxRSS),
};`,
  });
  try {
    const args = `run j.ts --url ${url} --rate 200/s --visits ${VISITS} --workers 2 --allow-saturation --out run`;
    const argv = [process.execPath, join(ROOT, 'bin/busload.js'), ...args.split(' ')];
    const { cpuMs, peakPss, stdout } = await measure(
      { argv, cwd: project.folder, env: {} },
      async () => true,
      true,
    );
    const counts = project.summary('run').audit!.answers!;
    if (counts.saved !== VISITS * keysEach || counts.lost !== keysEach || counts.duplicated !== keysEach)
      throw new Error(`The audit counted ${JSON.stringify(counts)}`);
    return {
      keys: counts.saved,
      'CPU s': Math.round(cpuMs / 100) / 10,
      'all processes, MB': Math.round(peakPss / 1e6),
      "coordinator's peak, MB": Math.round((Number(/peak (\d+)/.exec(stdout)![1]) * 1024) / 1e6),
    };
  } finally {
    project.remove();
  }
}

export async function main(): Promise<void> {
  const site = await startSite({ '/': '' });
  try {
    const [few, million] = [await run(site.url, 1), await run(site.url, 1000)];
    console.table([few, million]);
    const added = million["coordinator's peak, MB"] - few["coordinator's peak, MB"];
    console.log(
      `A million keys add ${added} MB to the coordinator's peak, ${(added / LIMIT_MB).toFixed(2)} of the limit.`,
    );
  } finally {
    site.stop();
  }
}
