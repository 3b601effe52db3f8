// A sweep: for each cell it starts the app, sends a load or searches its capacity, and stops it.
import { nearestHeld } from '../analysis/study/answer.ts';
import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import { answersOf } from '../analysis/study/sweep-effects.ts';
import { matrixCells, describeCell, LOAD_KEYS, orderOf, rowsOf } from '../analysis/study/cells.ts';
import { checkFiles } from '../config/journeys.ts';
import { hasEnd, overlay } from '../config/load.ts';
import { resolveSchedule } from '../config/schedule.ts';
import type { Settings } from '../config/settings.ts';
import { checkConfig } from '../config/schema.ts';
import { resolveThresholds } from '../config/thresholds.ts';
import type { SweepConfig } from '../config/types.ts';
import { parseUrl } from '../config/url.ts';
import { answers, whyUnreachable } from '../coordinator/app.ts';
import { Cancelled } from '../coordinator/cancel.ts';
import { withApp } from '../single-run/with-set-up.ts';
import { withUndo } from '../coordinator/undo.ts';
import { sleep } from '../core/clock.ts';
import { describeError } from '../core/failure.ts';
import { scrubber } from '../redaction/scrub.ts';
import { secretsIn } from '../redaction/secrets.ts';
import { UsageError } from '../core/errors.ts';
import type { Attempt, Cell } from '../core/study.ts';
import { formatDuration } from '../core/format.ts';
import { newStudyFolder } from '../storage/study.ts';
import { earlierSweep, fingerprintOf, type SweepStudy } from './resume.ts';
import { freePath, RunSeries, spentIn, type StudyConsole } from './series.ts';
import { forStudy, studyHeaderOf, saveStudy, searchCapacity } from './studies.ts';

const MAX_RUNS = 1000;
const DEPLOY_MS = 120_000;
/** The server of a sweep that was killed takes up to five seconds to go. */
const SERVER_EXIT_MS = 7000;

function loadOf(settings: Pick<Settings, 'load'>, cell: Cell): Settings['load'] {
  const own = Object.fromEntries(Object.entries(cell).filter(([key]) => LOAD_KEYS.includes(key)));
  return overlay(settings.load, checkConfig({ load: own }, 'sweep.matrix').load ?? {});
}

async function checkSweep(settings: Settings): Promise<SweepConfig> {
  const { sweep, repeat = 1, serverOf } = settings;
  const keys = Object.keys(sweep?.matrix ?? {});
  if (!sweep || keys.length === 0)
    throw new UsageError(
      'the config has no sweep',
      'add sweep: { matrix: { users: [40, 80], cores: [1, 2] } }',
    );
  const lists = Object.entries(sweep.matrix);
  if (lists.reduce((runs, [, { length }]) => runs * length, repeat) > MAX_RUNS)
    throw new UsageError('the sweep has over 1,000 runs', 'sweep fewer values');
  const twice = lists.find(([, values]) => new Set(values.map(String)).size < values.length);
  if (twice)
    throw new UsageError(`sweep.matrix.${twice[0]} has a value twice`, 'use --repeat to run cells again');
  const loadKey = keys.find((key) => LOAD_KEYS.includes(key));
  const unused = keys.find((key) => !LOAD_KEYS.includes(key));
  if (loadKey && sweep.capacity)
    throw new UsageError(`a capacity search finds the load, and the matrix has "${loadKey}"`, 'keep one');
  if (loadKey && settings.entries.length > 0 && settings.entries.every(({ load }) => load))
    throw new UsageError(
      `every scenario has a load of its own, so "${loadKey}" would change nothing`,
      'take "load" off one',
    );
  const cells = matrixCells(sweep.matrix);
  const isIgnoredByServer = (key: string): boolean =>
    cells.every(
      (cell) =>
        JSON.stringify(serverOf?.(cell)) ===
        JSON.stringify(serverOf?.({ ...cell, [key]: sweep.matrix[key]?.[0] ?? '' })),
    );
  const ignored =
    unused &&
    !sweep.beforeCell &&
    lists.find(([key, { length }]) => !LOAD_KEYS.includes(key) && length > 1 && isIgnoredByServer(key));
  if (ignored)
    throw new UsageError(
      `nothing reads the sweep's "${ignored[0]}", so its cells would all be the same`,
      'use it in a "server" function, or in sweep.beforeCell',
    );
  checkFiles(settings);
  resolveThresholds(settings.thresholds);
  const loads = new Map(
    cells.map((cell) => [JSON.stringify(loadOf(settings, cell)), loadOf(settings, cell)]),
  );
  for (const load of sweep.capacity ? [] : loads.values()) {
    if (load && !hasEnd(load)) throw new UsageError("a sweep's load needs an end", 'add --duration 5m');
    await resolveSchedule({ ...settings, load });
  }
  return sweep;
}

async function pollUntil(
  isTrue: () => Promise<boolean>,
  limitMs: number,
  signal: AbortSignal,
): Promise<void> {
  const deadline = performance.now() + limitMs;
  while (!signal.aborted && !(await isTrue()) && performance.now() < deadline) await sleep(250, signal);
}

async function runCell(
  given: Settings,
  cell: Cell,
  name: string,
  series: RunSeries,
): Promise<Pick<Attempt, 'reading' | 'capacity'>> {
  const { studyConsole, folder } = series;
  const { sweep } = given;
  return withUndo(studyConsole.print, async (defer) => {
    defer(() => sweep?.afterCell?.({ ...cell }));
    const deployed = await (async () => sweep?.beforeCell?.({ ...cell }))().catch((error: unknown) => {
      throw new UsageError(`beforeCell failed: ${describeError(error)}`);
    });
    const server = given.serverOf?.({ ...cell });
    const settings = {
      ...given,
      server,
      url: deployed?.url ?? given.url,
      probes: { ...given.probes, ...deployed?.probes },
      load: loadOf(given, cell),
    };
    if (server?.reuseExistingServer) server.reuseExistingServer = false;
    if (server)
      await pollUntil(
        async () => (await whyUnreachable(parseUrl(settings.url).href)) !== undefined,
        SERVER_EXIT_MS,
        studyConsole.signal,
      );
    else if (sweep?.beforeCell && !settings.broker)
      await pollUntil(() => answers(parseUrl(settings.url).href), DEPLOY_MS, studyConsole.signal);
    if (!sweep?.capacity)
      return withApp(settings, studyConsole, async (ready) => ({
        reading: (await series.run(name, ready)).reading,
      }));

    const study = freePath(folder, name);
    const { searched, users, rate, failsAt, interval, failed, endedBy, bottleneck, answer, levels } =
      await searchCapacity(settings, new RunSeries(join(folder, study), studyConsole, series.spent));
    if (endedBy === 'signal') throw new Cancelled('the sweep was stopped');
    studyConsole.print(answer);
    const held = nearestHeld(levels, rate ?? users);
    return {
      capacity: { study, searched, users, rate, failsAt, interval, failed, endedBy, bottleneck, answer },
      reading: held && { ...held, run: `${study}/${held.run}` },
    };
  });
}

export async function runSweep(
  given: Settings,
  resume: boolean,
  studyConsole: StudyConsole,
): Promise<{ study: SweepStudy; folder: string }> {
  const sweep = await checkSweep(forStudy(given));
  const { matrix } = sweep;
  const { repeat = 1 } = given;
  const fingerprint = fingerprintOf(given, sweep);
  const before = earlierSweep(given, fingerprint, resume);
  const folder = before?.folder ?? newStudyFolder(given.out, 'sweep');
  const { format, startedAt, seed, title } = before?.study ?? studyHeaderOf(given);
  const cells = matrixCells(matrix);
  const order = orderOf(cells.length, repeat, seed);
  // A cell that did not start gets another chance.
  const attempts = (before?.study.attempts ?? []).filter(
    ({ error, reading, capacity }) =>
      !error && existsSync(join(folder, capacity?.study ?? reading?.run ?? '')),
  );
  const store = (): Promise<SweepStudy> => {
    const rows = rowsOf(matrix, attempts);
    const progress = { planned: order.length, finished: attempts.length === order.length };
    return saveStudy(folder, {
      format,
      kind: 'sweep',
      startedAt,
      seed,
      title,
      matrix,
      repeat,
      ...progress,
      rows,
      ...answersOf(matrix, rows, attempts),
      attempts,
      fingerprint,
    });
  };
  if (before)
    studyConsole.print(
      `Resuming ${relative(process.cwd(), folder)}: ${attempts.length} of ${order.length} are done.`,
    );
  let study = await store();

  const series = new RunSeries(folder, studyConsole, await spentIn(folder));
  for (const turn of order.filter(
    ({ cell, round }) => !attempts.some((done) => done.cell === cell && done.round === round),
  )) {
    const cell = cells[turn.cell] ?? {};
    const ran = attempts.filter(({ error }) => !error);
    const leftMs =
      ((order.length - attempts.length) * ran.reduce((sum, { tookMs }) => sum + tookMs, 0)) / ran.length;
    studyConsole.print(
      `[${attempts.length + 1}/${order.length}] ${describeCell(cell)}${leftMs ? `; about ${formatDuration(Math.ceil(leftMs / 1000) * 1000)} left` : ''}`,
    );
    const sinceMs = performance.now();
    // The cells of one round meet the same crowd, and each round another.
    const settings = { ...forStudy(given), seed: turn.round > 1 ? `${seed}-${turn.round}` : seed };
    let result: Partial<Attempt>;
    try {
      result = await runCell(
        settings,
        cell,
        `${describeCell(cell)}${repeat > 1 ? ` round ${turn.round}` : ''}`,
        series,
      );
    } catch (error) {
      if (error instanceof Cancelled || studyConsole.signal.aborted) break;
      if (!(error instanceof UsageError)) throw error;
      result = { error: scrubber(secretsIn([process.env, given.serverOf?.(cell).env]))(error.message) };
      for (const line of [`! ${error.message}`, ...(error.hint?.split('\n') ?? [])]) studyConsole.print(line);
    }
    attempts.push({ ...turn, tookMs: Math.round(performance.now() - sinceMs), ...result });
    study = await store();
  }
  return { study, folder };
}
