// The settings that make one visit of a stored run again.
import { existsSync } from 'node:fs';
import { relative } from 'node:path';
import { overlayAllow } from '../../config/allow.ts';
import type { Flags } from '../../config/flags.ts';
import type { Entry, Settings } from '../../config/settings.ts';
import { UsageError } from '../../core/errors.ts';
import type { RunRecord } from '../../core/events.ts';
import type { Rows } from '../../core/job.ts';
import type { DataSource, Pause, Scenario } from '../../core/plan.ts';
import type { PauseSpec } from '../../schedule/pause.ts';
import { readLog } from '../../storage/read-log.ts';
import { publicUrl } from '../../storage/record.ts';

const NOT_STORED = '(not stored)';

interface Identity {
  id: number;
  user: number;
  rowIndex: number | null;
}

export interface StoredVisit {
  run: RunRecord;
  scenario: Scenario;
  /** The visit, or all of its group by seat. */
  visits: Identity[];
  groupId: number | undefined;
}

type LoggedVisit = Identity & { run: RunRecord; scenario: Scenario; group?: number; seat?: number };

/** The visits that the log tells of: those that began, up to a limit, and those that were kept. Some come twice. */
async function* loggedVisits(folder: string): AsyncGenerator<LoggedVisit> {
  let run: RunRecord | undefined;
  for await (const event of readLog(folder)) {
    if (event?.type === 'run') run = event.run;
    if (!run || event?.old) continue;
    const { scenarios } = run.plan;
    if (event?.type === 'visit') {
      const { id, user, rowIndex, group, scenario: name } = event.visit;
      const scenario = scenarios.find((one) => one.name === name);
      if (scenario) yield { run, id, user, scenario, rowIndex, group: group?.id, seat: group?.seat };
    }
    for (const [id, user, index, rowIndex, group, seat] of event?.type === 'tickets' ? event.tickets : []) {
      const scenario = scenarios[index];
      if (scenario) yield { run, id, user, scenario, rowIndex, group, seat };
    }
  }
}

async function findGroup(folder: string, { id, group, scenario }: LoggedVisit): Promise<Identity[]> {
  const bySeat = new Map<number, Identity>();
  for await (const one of loggedVisits(folder)) {
    if (one.group === group) bySeat.set(one.seat ?? 0, one);
    if (bySeat.size === scenario.group)
      return [...bySeat].sort(([a], [b]) => a - b).map(([, visit]) => visit);
  }
  throw new UsageError(
    `the log has only ${bySeat.size} of the ${scenario.group} members of visit ${id}'s group`,
    'the group was never filled, or came after the first 100,000 visits; choose another visit',
  );
}

export async function findVisit(folder: string, id: number): Promise<StoredVisit> {
  let lowest = Infinity;
  let highest = 0;
  for await (const visit of loggedVisits(folder)) {
    const { run, scenario, group } = visit;
    if (visit.id === id)
      return {
        run,
        scenario,
        groupId: group,
        visits: group === undefined ? [visit] : await findGroup(folder, visit),
      };
    lowest = Math.min(lowest, visit.id);
    highest = Math.max(highest, visit.id);
  }
  throw new UsageError(
    `the log in ${folder} does not tell of a visit ${id}`,
    highest > 0
      ? `it has visits from ${lowest} to ${highest}`
      : 'no visit began, or the run is from before busload logged them',
  );
}

function specOf(pause: Pause): PauseSpec {
  if (pause.kind === 'fixed') return pause.ms;
  return pause.kind === 'uniform' ? [pause.minMs, pause.maxMs] : { median: pause.medianMs, p95: pause.p95Ms };
}

/** Reads the run's data file again: the log has only its hash, and the index of each visit's row. */
async function rowsOf(source: DataSource, configured: Settings['data'], flags: Flags): Promise<Rows> {
  const { file: own, ...options } = typeof configured === 'object' ? configured : { file: configured };
  const file = flags.data ?? (existsSync(source.path) ? source.path : (own ?? source.path));
  const hint = 'give the file as it was, with --data';
  if (!existsSync(file)) throw new UsageError(`the run's data file ${file} is not there`, hint);
  const { readData } = await import('../../config/files/data.ts');
  const table = await readData(file, {
    ...(file === own && options),
    ...(flags.dataDelimiter !== undefined && { delimiter: flags.dataDelimiter }),
    ...(flags.dataHeaderLine !== undefined && { headerLine: flags.dataHeaderLine }),
  });
  if (table.sha256 !== source.sha256)
    throw new UsageError(
      `${relative('.', file)} is not the data file that the run had, so the visit's row is not known`,
      hint,
    );
  if (table.size !== source.rows)
    throw new UsageError(
      `${relative('.', file)} now reads as ${table.size} rows, and the run had ${source.rows}`,
      "give the run's --data-delimiter and --data-header-line",
    );
  return table;
}

/** What the run stored wins over the config, and flags win over both. The config gives what is never stored: secrets, the server, hooks. */
export async function replaySettings(
  visit: StoredVisit,
  settings: Settings,
  isNamed: boolean,
  flags: Flags,
  warn: (line: string) => void,
): Promise<Settings> {
  const { run, scenario, groupId } = visit;
  const { plan } = run;
  const own = isNamed
    ? settings.entries[0]
    : (settings.entries.find(({ name }) => name === scenario.name) ??
      settings.entries.find(({ journey }) => journey === scenario.journey));
  const journey = isNamed || !existsSync(scenario.journey) ? own?.journey : scenario.journey;
  if (journey === undefined)
    throw new UsageError(
      `the run's journey ${scenario.journey} is not there`,
      'name where it is now: busload try <journey> --from … --visit …',
    );

  const configured: Record<string, unknown> = { ...settings.use, ...own?.use };
  const use = Object.entries(scenario.use).flatMap(([key, value]) => {
    if (value !== NOT_STORED || key in configured)
      return [[key, value === NOT_STORED ? configured[key] : value]];
    warn(`The run had use.${key}, which is not stored and not in the config here.`);
    return [];
  });
  const { network, people } = scenario;
  const entry: Entry = {
    name: scenario.name,
    journey,
    use: Object.fromEntries(use) as Entry['use'],
    engine: scenario.kind === 'light' ? 'light' : undefined,
    device: scenario.device ?? undefined,
    network: network
      ? { latency: network.latencyMs, downloadKbps: network.downloadKbps, uploadKbps: network.uploadKbps }
      : undefined,
    people: { speeds: people.speedSigma, patience: people.patience ? specOf(people.patience) : undefined },
  };
  const source = scenario.data === null ? undefined : plan.data[scenario.data];
  const rows = source && (await rowsOf(source, own?.data ?? settings.data, flags));
  const visits = visit.visits.map(({ id, user, rowIndex }) => ({
    id,
    user,
    row: rows && rowIndex !== null ? rows.row(rowIndex) : {},
  }));
  // The stored address has lost its query and credentials, which the config may still have.
  const isSameApp =
    settings.url !== undefined && URL.canParse(settings.url) && publicUrl(settings.url) === plan.url;
  const { suite, hosts } = plan;
  const block = [...hosts.block, ...(flags.block ?? [])];
  const isSpec = /\.(spec|test)\./.test(journey);
  return {
    ...settings,
    data: undefined,
    use: undefined,
    engine: undefined,
    device: undefined,
    network: undefined,
    people: undefined,
    url: flags.url ?? (isSameApp ? settings.url : plan.url),
    entries: [entry],
    test: isNamed && !isSpec ? undefined : scenario.test,
    replay: { visits, groupId },
    seed: run.seed,
    think: specOf(plan.think),
    thinkScale: flags.thinkScale ?? plan.thinkScale,
    thinkBetween: flags.thinkBetween ?? (suite.thinkBetween && specOf(suite.thinkBetween)),
    grep: undefined,
    grepInvert: undefined,
    project: flags.project ?? suite.project,
    playwrightConfig:
      flags.playwrightConfig ??
      (suite.playwrightConfig && existsSync(suite.playwrightConfig)
        ? suite.playwrightConfig
        : settings.playwrightConfig),
    timeouts: {
      wait: flags.timeout ?? (suite.givenTimeouts?.wait ? plan.waitTimeoutMs : undefined),
      visit: flags.visitTimeout ?? (suite.givenTimeouts?.visit ? plan.visitTimeoutMs : undefined),
    },
    hosts: { own: hosts.own, ...(hosts.allow ? { allow: hosts.allow } : block.length > 0 && { block }) },
    allow: overlayAllow(plan.allow, flags.allow),
    websocket: plan.websocket,
    fastPath: flags.fastPath !== false && plan.fastPath,
  };
}
