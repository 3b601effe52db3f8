// Records the real Meteor survey, ramps protocol users until it slows, and sets the diagnosis beside what `top` saw.
// --meteor URL --set app=PID --set db=PID --set inspect=PORT; --users N is the top of the ramp. Linux only.
// --set journey=FILE keeps the recording, and uses it if it is there; --set folder=DIR keeps the run.
import { spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { formatDuration } from '../../runner/core/format.ts';
import { Project } from '../support/cli.ts';
import { meteorSurvey } from '../support/recorded.ts';
import type { Options } from './main.ts';

export async function main({ meteor: [url] = [], users = '150', set = [] }: Options): Promise<void> {
  const { app, db, inspect, journey, folder } = Object.fromEntries(set.map((pair) => pair.split('=')));
  if (!url || !app || !db || !inspect)
    throw new Error('This needs --meteor URL, and app=, db= and inspect= in --set.');
  const project = new Project({ 'survey.ts': meteorSurvey({ signIn: false }) });
  const replay = journey ? resolve(journey) : join(project.folder, 'replay.ts');
  const seen: { pid: string; at: number; cpu: number }[] = [];
  const top = spawn('top', ['-b', '-d', '1', '-p', `${app},${db}`], { env: { ...process.env, LC_ALL: 'C' } });
  createInterface(top.stdout).on('line', (line) => {
    const fields = line.trim().split(/\s+/);
    seen.push({ pid: fields[0]!, at: Date.now() - 500, cpu: Number(fields[8]) });
  });
  try {
    if (!existsSync(replay))
      console.log((await project.cli('record', 'survey.ts', '--url', url, '--output', replay)).output);
    const probes = [`app=pid:${app}`, `db=pid:${db}`, `node=inspect://127.0.0.1:${inspect}`];
    const { stdout, stderr } = await project.cli(
      ...[
        'run',
        replay,
        '--url',
        url,
        '--users',
        users,
        '--ramp',
        '30s',
        '--duration',
        '38s',
        '--workers',
        '1',
        '--json',
      ],
      ...[
        '--out',
        resolve(folder ?? join(project.folder, 'run')),
        ...probes.flatMap((probe) => ['--probe', probe]),
      ],
    );
    if (!stdout) throw new Error(stderr);
    const { diagnosis, startedAt, probes: figures } = JSON.parse(stdout) as ReturnType<Project['summary']>;
    const evidence = diagnosis.findings[0]?.evidence ?? [];
    console.log(
      [
        `${diagnosis.bottleneck}: ${diagnosis.text}`,
        ...evidence,
        ...diagnosis.findings.slice(1).map(({ text }) => text),
        ...diagnosis.open,
      ].join('\n- '),
    );

    const [, from = 0, to = 38] = /from (\d+)s to (\d+)s/.exec(evidence[0] ?? '')?.map(Number) ?? [];
    for (const [name, pid] of Object.entries({ app, db })) {
      const cpus = seen
        .map((one) => ({ ...one, second: (one.at - Date.parse(startedAt)) / 1000 }))
        .flatMap((one) => (one.pid === pid && one.second >= from && one.second < to ? one.cpu : []));
      const mean = cpus.reduce((a, b) => a + b, 0) / cpus.length;
      console.log(
        `top, from ${formatDuration(1000 * from)} to ${formatDuration(1000 * to)}: ${name} at ${mean.toFixed(0)}% of one core`,
      );
    }
    const { owners = [], busyMs = NaN } = figures.node?.profiles?.peak ?? {};
    const unowned = owners.find(({ kind }) => kind === 'unknown')?.ms ?? 0;
    console.log(`of the peak profile, with no owner: ${((100 * unowned) / busyMs).toFixed(1)}%`);
  } finally {
    top.kill();
    project.remove();
  }
}
