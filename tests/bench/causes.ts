// Plants the everyday causes in real Meteor, and then makes the change that each finding proposes.
// --set start=COMMAND starts the app, as meteor/app.ts says. --set only=NAME,… and phase=planted|fixed run a part;
// plants=FILE takes others, such as meteor/tuning.ts; folder=DIR keeps the runs, and reads again those that it already holds.
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { formatMs } from '../../runner/core/format.ts';
import type { Summary } from '../../runner/core/summary.ts';
import { summarize } from '../../runner/gate/verdict.ts';
import { openRun } from '../../runner/storage/open.ts';
import { Project } from '../support/cli.ts';
import type { Options } from './main.ts';
import { startMeteor, type Plant } from './meteor/app.ts';

/** Findings that give a cause. The others say what was full, or how the run went. */
const CAUSES = [
  'missing-index',
  'large-subscription',
  'blocking-call',
  'observers',
  'hot-function',
  'waiting',
  'nagle',
  'gc',
  'files',
  'kept-sessions',
  'freeze',
  'crash',
];

async function send(start: string, plant: Plant, isFixed: boolean, out: string): Promise<void> {
  const project = new Project({
    'server/main.js': plant.server(isFixed),
    'study.ts': plant.journey(isFixed),
  });
  const app = await startMeteor(start, join(project.folder, 'server/main.js'), plant.hasOplog?.(isFixed));
  try {
    const probes = Object.entries(app.probes).flatMap(([name, spec]) => ['--probe', `${name}=${spec}`]);
    const flags = ['--url', app.url, '--workers', '1', '--out', out, ...plant.load.split(' '), ...probes];
    const { output } = await project.cli('run', 'study.ts', ...flags);
    if (!existsSync(join(out, 'summary.json'))) throw new Error(output);
  } finally {
    await app.stop();
    project.remove();
  }
}

function outcomeOf({ kind, names = [] }: Plant, { findings }: Summary['diagnosis']): string {
  if (kind === null) return findings.length === 0 ? 'right' : 'wrong';
  const first = findings.find((finding) => CAUSES.includes(finding.kind));
  if (!first) return 'not named';
  return first === findings[0] && first.kind === kind && names.every((name) => first.text.includes(name))
    ? 'right'
    : 'wrong';
}

export async function main({ set = [] }: Options): Promise<void> {
  const given = Object.fromEntries(set.map((pair) => pair.split(/=(.*)/s)));
  const { start, only, phase, plants, folder } = given;
  if (!start) throw new Error('This needs --set start=COMMAND.');
  const { PLANTS } = (await import(plants ? resolve(plants) : './meteor/held-out.ts')) as { PLANTS: Plant[] };
  const scratch = new Project();
  const summaryOf = async (plant: Plant, label: string): Promise<Summary | undefined> => {
    if ((phase ?? label) !== label) return undefined;
    const out = resolve(folder ?? scratch.folder, `${plant.name}-${label}`);
    if (!existsSync(out)) await send(start, plant, label === 'fixed', out);
    const summary = summarize(await openRun(out));
    console.log(`${plant.name}, ${label}: ${summary.diagnosis.text}`);
    return summary;
  };
  const kinds = (summary?: Summary) => summary?.diagnosis.findings.map(({ kind }) => kind).join(', ');
  const rows = [];
  try {
    for (const plant of PLANTS.filter(({ name }) => only?.split(',').includes(name) ?? true)) {
      const planted = await summaryOf(plant, 'planted');
      const fixed = plant.kind === null ? undefined : await summaryOf(plant, 'fixed');
      const p95 = (summary: Summary | undefined, step: string) => summary?.steps[step]?.response.p95 ?? null;
      const [slowest = ''] = Object.keys((planted ?? fixed)?.steps ?? {}).sort(
        (a, b) => (p95(planted ?? fixed, b) ?? 0) - (p95(planted ?? fixed, a) ?? 0),
      );
      rows.push({
        plant: plant.name,
        outcome: planted && outcomeOf(plant, planted.diagnosis),
        findings: kinds(planted),
        'slowest step, p95': formatMs(p95(planted, slowest)),
        'after the change': formatMs(p95(fixed, slowest)),
        'findings then': kinds(fixed),
      });
    }
  } finally {
    scratch.remove();
  }
  console.table(rows);
}
