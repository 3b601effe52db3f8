// The runs of a capacity search that have no crowd: trial visits, and calm runs of one user or group.
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { calmOf, lowerCalm, updateCalm, type Calm } from '../analysis/study/calm.ts';
import { hasErrors, slowed } from '../analysis/study/criteria.ts';
import { NOISY_RUNS, type Range } from '../analysis/study/search.ts';
import type { Settings } from '../config/settings.ts';
import { excusesOf } from '../config/thresholds.ts';
import { sleep } from '../core/clock.ts';
import { UsageError } from '../core/errors.ts';
import { formatDuration, plural } from '../core/format.ts';
import { reasonsFor } from '../gate/calls.ts';
import { REST_MS, type HostWatch } from './host-watch.ts';
import type { FinishedRun, RunSeries } from './series.ts';

export const FIRST_USERS = 4;
const RECOVERY_MS = 120_000;
/** The warm calm run aims for so many visits, within twice --duration. Its error is in the limit of every level. */
const CALM_VISITS = 300;

function checkTrial({ summary, fold }: FinishedRun, what: string, hint: string): void {
  if (summary.visits.passed + summary.visits.abandoned === 0)
    throw new UsageError(`${what} fails: ${summary.errors[0]?.message ?? summary.reasons[0]}`, hint);
  const flaw = reasonsFor(summary.failedCalls ?? [])[0] ?? [...fold.shortfalls][0];
  if (flaw !== undefined) throw new UsageError(`${what} does not pass: ${flaw}`, hint);
}

export class CalmRuns {
  values: Calm = new Map();
  visitMs = 0;
  /** What disturbed the calm runs, while none of them has been undisturbed. The values may then be too high. */
  disturbance: string | undefined;
  private thinkMs = 0;
  /** A trial visit is compared with these, since it comes from a generator that is as cold as theirs was. */
  private coldValues: Calm = new Map();
  /** Whether its visits pass only beside others, as in an app's own lobby. */
  private needsCompany = false;
  private calmUsers = 1;

  constructor(
    private readonly settings: Settings,
    private readonly durationMs: number,
    private readonly series: RunSeries,
    private readonly hosts: HostWatch,
  ) {}

  /** The settings for one visit of each scenario, with no think time. */
  private get trial(): Settings {
    const entries = this.settings.entries.map((entry) => ({ ...entry, load: undefined, weight: undefined }));
    return { ...this.withoutLimits, entries, load: {}, thinkScale: 0 };
  }

  /** The settings without the limits that are meant for a crowd. */
  private get withoutLimits(): Settings {
    const thresholds = excusesOf(this.settings.thresholds);
    const noLimits = { thresholds, warmup: undefined, grace: undefined, allowSaturation: true };
    return { ...this.settings, ...noLimits, audit: undefined, stored: undefined };
  }

  private get calmLoad(): Settings {
    const load = { users: this.calmUsers, duration: this.durationMs };
    // Those whose company has gone at the end would wait in vain.
    return { ...this.withoutLimits, load, ...(this.needsCompany && { isWindowed: true, grace: 0 }) };
  }

  /** Settles the fewest users that the journeys can be run with, which for games is a whole group. */
  private fitToGroups({ fold: { run, totals }, summary }: FinishedRun, range: Range): void {
    const { scenarios } = run.plan;
    const usesAlone = (metric: string): boolean =>
      scenarios.some(({ name, group }) => !group && totals.has(metric, { scenario: name }));
    this.needsCompany =
      summary.status !== 'passed' && ['group.wait', 'delivery.sent', 'delivery.listeners'].some(usesAlone);
    const given = range.searched === 'users' ? range.first : FIRST_USERS;
    const hasLobby = this.needsCompany && usesAlone('group.wait');
    const step = hasLobby ? given : Math.max(...scenarios.map(({ group = 1 }) => group));
    const first = step * Math.ceil(given / step);
    this.calmUsers = this.needsCompany ? first : step;
    if (range.searched === 'users') Object.assign(range, { step, first, least: this.calmUsers });
  }

  /** Also fits `range` to the journeys' groups. */
  async measure(range: Range): Promise<void> {
    // The trial also absorbs the app's cold start, which must not count among the reference times.
    const trial = await this.series.run('00 trial', this.trial);
    this.fitToGroups(trial, range);
    if (!this.needsCompany) checkTrial(trial, 'a single visit', 'mend the journey with "busload try"');
    const calmRun = await this.series.run('00 calm', this.calmLoad);
    const { fold, summary } = calmRun;
    if (this.needsCompany)
      checkTrial(
        calmRun,
        `a calm run of ${plural(this.calmUsers, 'user')}`,
        'give --users the fewest with which the journey works, and a --duration that is longer than a visit',
      );
    this.values = new Map([...calmOf(trial.fold, trial.summary), ...calmOf(fold, summary)]);
    this.coldValues = this.values;
    await this.hosts.rest(this.series.studyConsole.signal);
    this.hosts.noteCalm(fold);
    this.disturbance = this.hosts.disturbance(fold)?.reason;
    this.visitMs = Math.max(
      ...Object.values(summary.scenarios).map(({ visits }) => visits.duration.mean ?? 0),
    );
    this.thinkMs = fold.totals.histogram('visit.think').mean ?? 0;
    this.series.studyConsole.print(`Calm: a visit takes ${formatDuration(this.visitMs)}.`);
  }

  /** The calm load with less thinking, so that it gives enough times. The app is still idle for half of each visit. */
  private get briskCalmLoad(): Settings {
    const { calmLoad, durationMs, thinkMs, settings } = this;
    // With less thinking, several users would be a heavier load.
    if (this.needsCompany || thinkMs === 0 || settings.entries.some(({ load }) => load)) return calmLoad;
    const activeMs = Math.max(0, this.visitMs - thinkMs);
    const briskThinkMs = Math.min(thinkMs, Math.max(activeMs, durationMs / CALM_VISITS - activeMs));
    const visitMs = activeMs + briskThinkMs;
    const measuredMs = Math.max(durationMs, visitMs, Math.min(2 * durationMs, CALM_VISITS * visitMs));
    // The first visits pay for the generator's own start.
    const warmup = REST_MS + Math.round(activeMs);
    return {
      ...calmLoad,
      thinkScale: ((settings.thinkScale ?? 1) * briskThinkMs) / thinkMs,
      warmup,
      load: { users: this.calmUsers, duration: warmup + Math.ceil(measuredMs) },
    };
  }

  /** Takes the values anew, once the load has warmed the app. */
  async measureWarm(): Promise<void> {
    const { print, signal } = this.series.studyConsole;
    for (let tries = 0; tries < NOISY_RUNS; tries++) {
      await this.hosts.awaitQuiet(this.series.studyConsole);
      const { fold, summary, reading } = await this.series.run('00 calm warm', this.briskCalmLoad);
      await this.hosts.rest(signal);
      // An app may refuse a user who is this quick.
      if (hasErrors(summary, reading)) break;
      this.hosts.noteCalm(fold);
      const disturbance = this.hosts.disturbance(fold);
      // Noise must not raise the bar.
      this.values = (disturbance ? lowerCalm : updateCalm)(this.values, calmOf(fold, summary));
      print(
        `Calm again, with the app warm: ${plural(summary.visits.passed, 'visit')}. ${disturbance?.reason ?? ''}`.trim(),
      );
      if (disturbance) continue;
      this.disturbance = undefined;
      return;
    }
  }

  /** Waits until a trial visit is calm again. False if it never is. */
  async recovers(): Promise<boolean> {
    const { folder, studyConsole } = this.series;
    const deadline = performance.now() + RECOVERY_MS;
    for (let tries = 0; performance.now() < deadline; tries++) {
      const ran = await this.series
        .run('recovery', this.needsCompany ? this.calmLoad : this.trial)
        .catch((error: unknown) => {
          // An app that has crashed may be on its way back.
          if (!(error instanceof UsageError && error.message.includes('cannot reach'))) throw error;
        });
      if (ran) await rm(join(folder, ran.reading.run), { recursive: true });
      const isHealthy =
        ran?.summary.visits.failed === 0 && !ran.summary.failedCalls && ran.fold.losses.size === 0;
      if (isHealthy && slowed(ran.fold, this.coldValues).length === 0) return true;
      if (tries === 0) studyConsole.print('Waiting for the app to recover…');
      await sleep(REST_MS, studyConsole.signal);
    }
    return false;
  }
}
