// Finds the earlier sweep that a sweep may resume. Resuming one with another app, crowd or load would mix two
// experiments in one table.
import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { matrixCells } from '../analysis/study/cells.ts';
import type { Settings } from '../config/settings.ts';
import type { SweepConfig } from '../config/types.ts';
import { secrecyOf } from '../redaction/secrets.ts';
import { UsageError } from '../core/errors.ts';
import type { RunRecord } from '../core/events.ts';
import type { Study, Sweep } from '../core/study.ts';
import { publicUrl } from '../storage/record.ts';
import { readStudy } from '../storage/read-study.ts';
import { isStudy, studyFolders } from '../storage/study.ts';

export type SweepStudy = Study & Sweep;

function hashOf(value: unknown): string {
  return createHash('sha256').update(JSON.stringify(value)).digest('hex');
}

function planHash(settings: Settings, { matrix, capacity }: SweepConfig): string {
  const { entries, load, think, thinkScale, warmup, thresholds, browsers, repeat = 1, serverOf } = settings;
  const journeys = entries.map(({ journey, load, weight }) => [readFileSync(journey, 'utf8'), load, weight]);
  const commands = matrixCells(matrix).map((cell) => serverOf?.(cell).command);
  const all = [
    matrix,
    capacity,
    repeat,
    journeys,
    load,
    think,
    thinkScale,
    warmup,
    thresholds,
    browsers,
    commands,
  ];
  return hashOf(all);
}

/** A hash of the crowd and the app that it goes to. Rows may be added to a data file, and a password may change, so neither counts. */
function targetHash(settings: Settings, { matrix }: SweepConfig): string {
  const { url, hosts, allow, probes, timeouts, grace, grep, grepInvert, project, thinkBetween, serverOf } =
    settings;
  const crowds = [settings, ...settings.entries].map(({ data, device, network, people }) => [
    data,
    device,
    network,
    people,
  ]);
  const servers = matrixCells(matrix).map((cell) => {
    const { env = {}, cwd } = serverOf?.(cell) ?? {};
    return [cwd, Object.entries(env).filter(([name]) => !secrecyOf(name))];
  });
  const tests = [grep, grepInvert, project, thinkBetween];
  const all = [url && URL.parse(url)?.href, hosts, allow, probes, timeouts, grace, tests, crowds, servers];
  return hashOf([...all, ...(settings.disruptions ?? [])]);
}

export function fingerprintOf(settings: Settings, sweep: SweepConfig): string {
  return `${planHash(settings, sweep)} ${targetHash(settings, sweep)}`;
}

/** A sweep of format 1 may have stored only its plan's fingerprint. Its runs say which app they went to. */
function hasSameUrl(
  { attempts }: SweepStudy,
  folder: string,
  { url, sweep }: Pick<Settings, 'url' | 'sweep'>,
): boolean {
  const paths = attempts.flatMap(({ reading }) => (reading ? join(folder, reading.run, 'run.json') : []));
  const urls = paths
    .filter(existsSync)
    .map((path) => (JSON.parse(readFileSync(path, 'utf8')) as RunRecord).plan.url);
  return (
    sweep?.beforeCell !== undefined || urls.every((one) => url && URL.canParse(url) && one === publicUrl(url))
  );
}

/** The sweep to go on with: the one in `out`, or with `resume` the latest that is like this one. */
export function earlierSweep(
  settings: Pick<Settings, 'out' | 'url' | 'sweep'>,
  fingerprint: string,
  resume: boolean,
): { folder: string; study: SweepStudy } | undefined {
  const { out } = settings;
  let folders: string[] = [];
  if (out !== undefined) folders = [resolve(out)].filter(isStudy);
  else if (resume) folders = studyFolders('sweep');
  for (const folder of folders) {
    const study = readStudy(folder);
    if (study.kind !== 'sweep') continue;
    const hasSamePlan = fingerprint.startsWith(`${study.fingerprint} `);
    if (study.fingerprint === fingerprint || (hasSamePlan && hasSameUrl(study, folder, settings)))
      return { folder, study };
  }
  if (!resume && folders.length === 0) return undefined;
  throw new UsageError(
    folders.length > 0
      ? `the sweep in ${relative(process.cwd(), folders[0] ?? '')} had another matrix, load or journey, or another URL or crowd`
      : 'there is no sweep to resume',
    'give the same flags as then, or start a new sweep in a new folder',
  );
}
