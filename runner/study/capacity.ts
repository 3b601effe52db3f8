// A capacity search: one trial visit, a calm run of one user or group that gives the reference times, and then a run for each level.
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import {
  calmOf,
  DEFAULT_CRITERIA,
  DEFAULT_THRESHOLDS,
  judgeLevel,
  slowed,
  type Calm,
} from '../analysis/study/criteria.ts';
import { conclude, nextLoad, type Range } from '../analysis/study/search.ts';
import { formatLoad } from '../analysis/study/table.ts';
import type { Settings } from '../config/settings.ts';
import { excusesOf, resolveThresholds } from '../config/thresholds.ts';
import { Cancelled } from '../coordinator/run.ts';
import { reasonsFor } from '../gate/calls.ts';
import { stuckInLobby } from '../gate/multiplayer.ts';
import { sleep } from '../core/clock.ts';
import { UsageError } from '../core/errors.ts';
import { MAX_USERS } from '../core/plan.ts';
import type { Capacity, CapacityLevel } from '../core/study.ts';
import { formatDuration, formatMs, plural } from '../core/format.ts';
import { parseDuration, parseRate } from '../core/duration.ts';
import type { FinishedRun, RunSeries } from './series.ts';

const FIRST_USERS = 4;
const MAX_RATE = 100_000;
const REST_MS = 1000;
const RECOVERY_MS = 120_000;

const wholeSeconds = (ms: number): number => Math.ceil(ms / 1000) * 1000;

/** A level is a steady load, so it has no disruption, and nothing for a threshold on one to test. */
function withoutDisruptions(settings: Settings): Settings {
  const kept = Object.entries(settings.thresholds ?? {}).filter(
    ([metric]) => !/^\s*(recovery\b|disruption\.)/.test(metric),
  );
  return { ...settings, disruptions: undefined, thresholds: Object.fromEntries(kept) };
}

function checkTrial({ summary, fold }: FinishedRun, what: string, hint: string): void {
  if (summary.visits.passed + summary.visits.abandoned === 0)
    throw new UsageError(`${what} fails: ${summary.errors[0]?.message ?? summary.reasons[0]}`, hint);
  const flaw = reasonsFor(summary.failedCalls ?? [])[0] ?? [...fold.shortfalls][0];
  if (flaw !== undefined) throw new UsageError(`${what} does not pass: ${flaw}`, hint);
}

export class CapacitySearch {
  private readonly levels: CapacityLevel[] = [];
  private readonly range: Range;
  private readonly durationMs: number;
  private readonly usesDefaults: boolean;
  private readonly criteria: string[];
  private readonly settings: Settings;
  private calm: Calm = new Map();
  private visitMs = 0;
  /** Whether its visits pass only beside others, as in an app's own lobby. */
  private needsCompany = false;
  private calmUsers = 1;

  constructor(
    given: Settings,
    private readonly series: RunSeries,
  ) {
    const settings = withoutDisruptions(given);
    this.settings = settings;
    const { load: { users, rate, maxUsers, duration = '30s' } = {}, entries, browsers } = settings;
    if (browsers !== undefined)
      throw new UsageError(
        'a capacity search cannot record at each level',
        'run "busload record" once; then give the browsers a load of their own, and the recording "background: true"',
      );
    if (entries.length > 0 && entries.every(({ load }) => load))
      throw new UsageError(
        'every scenario has a load of its own, so there is none to raise',
        'take "load" off the one to search',
      );
    const first = rate === undefined ? (users ?? FIRST_USERS) : parseRate(rate, 'load.rate');
    this.range =
      rate === undefined
        ? { searched: 'users', least: 1, first, most: maxUsers ?? MAX_USERS }
        : { searched: 'rate', least: first / 16, first, most: MAX_RATE };
    this.durationMs = wholeSeconds(parseDuration(duration, 'load.duration'));
    const thresholds = resolveThresholds(settings.thresholds);
    this.usesDefaults = thresholds.length === 0;
    this.criteria = this.usesDefaults
      ? DEFAULT_CRITERIA
      : thresholds.map(({ metricText, testText }) => `${metricText}: ${testText}`);
  }

  /** `report` gets the answer so far, after each level. */
  async run(report: (capacity: Capacity) => void): Promise<Capacity> {
    const { print, signal } = this.series.studyConsole;
    const result = (cutShort?: 'no-recovery' | 'signal'): Capacity => ({
      ...conclude(this.levels, this.range, cutShort),
      criteria: this.criteria,
    });
    print(`A level holds if: ${this.criteria.join('; ')}.`);
    await this.measureCalm();
    try {
      for (;;) {
        const load = nextLoad(this.levels, this.range);
        if (load === undefined) break;
        const hasHeld = (this.levels.at(-1)?.verdict ?? 'holds') === 'holds';
        await sleep(REST_MS, signal);
        if (!hasHeld && !(await this.recovers())) return result('no-recovery');
        await this.tryLevel(load);
        report(result());
      }
    } catch (error) {
      if (!(error instanceof Cancelled)) throw error;
      return result('signal');
    }
    return result();
  }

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
  private fitToGroups({ fold: { run, totals }, summary }: FinishedRun): void {
    const { range } = this;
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

  private async measureCalm(): Promise<void> {
    // The trial also absorbs the app's cold start, which must not count among the reference times.
    const trial = await this.series.run('00 trial', this.trial);
    this.fitToGroups(trial);
    if (!this.needsCompany) checkTrial(trial, 'a single visit', 'mend the journey with "busload try"');
    const calmRun = await this.series.run('00 calm', this.calmLoad);
    const { fold, summary } = calmRun;
    if (this.needsCompany)
      checkTrial(
        calmRun,
        `a calm run of ${plural(this.calmUsers, 'user')}`,
        'give --users the fewest with which the journey works, and a --duration that is longer than a visit',
      );
    this.calm = new Map([...calmOf(trial.fold, trial.summary), ...calmOf(fold, summary)]);
    this.visitMs = Math.max(
      ...Object.values(summary.scenarios).map(({ visits }) => visits.duration.mean ?? 0),
    );
    this.series.studyConsole.print(`Calm: a visit takes ${formatDuration(this.visitMs)}.`);
  }

  private async recovers(): Promise<boolean> {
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
      if (isHealthy && slowed(ran.fold, this.calm).length === 0) return true;
      if (tries === 0) studyConsole.print('Waiting for the app to recover…');
      await sleep(REST_MS, studyConsole.signal);
    }
    return false;
  }

  private async tryLevel(load: number): Promise<void> {
    const { settings, range, visitMs } = this;
    const { pace, spacing, maxUsers } = settings.load ?? {};
    const isClosed = range.searched === 'users';
    // Users come over the length of a visit, so that they are spread over the journey and do not move in step.
    const settleMs = wholeSeconds(
      settings.warmup === undefined
        ? Math.max(visitMs + 1000, 1.5 * visitMs)
        : parseDuration(settings.warmup, 'warmup'),
    );
    // Long enough for a few visits to end.
    const measuredMs = Math.max(this.durationMs, wholeSeconds(isClosed ? (2 * visitMs) / load : 2000 / load));
    const shape = isClosed
      ? { users: load, ramp: Math.min(settleMs, Math.round(visitMs)), pace }
      : { rate: `${load}/s`, spacing, maxUsers };
    const shown = `${formatLoad(range.searched, load)}${isClosed ? ' users' : ''}`;
    const { fold, summary, reading } = await this.series.run(
      `${String(this.levels.length + 1).padStart(2, '0')} ${shown}`,
      {
        ...settings,
        load: { ...shape, duration: settleMs + measuredMs },
        warmup: settleMs,
        isWindowed: true,
        grace: 0,
        thresholds: this.usesDefaults ? DEFAULT_THRESHOLDS : settings.thresholds,
      },
    );
    const [shortfall] = fold.shortfalls;
    if (shortfall !== undefined) throw new UsageError(`at ${shown}: ${shortfall}`);
    const judged = judgeLevel(fold, summary, reading, this.calm, this.usesDefaults);
    // These users make whole groups, so nobody is left over.
    const stuck = isClosed && judged.verdict === 'holds' ? stuckInLobby(fold) : [];
    if (stuck.length > 0) Object.assign(judged, { verdict: 'fails', reasons: stuck });
    // Arrivals that --max-users turned away say nothing against the app, unless it had slowed down.
    if (
      summary.visits.dropped > 0 &&
      !summary.visits.failed &&
      !summary.failedCalls &&
      slowed(fold, this.calm).length === 0
    ) {
      range.most = Math.max(
        0,
        ...this.levels.filter(({ verdict }) => verdict === 'holds').map((level) => level.load),
      );
      this.series.studyConsole.print(`${shown} is beyond --max-users.`);
      return;
    }
    this.levels.push({ load, ...judged, ...reading });
    const [reason = `p95 ${formatMs(reading.p95)}`] = judged.reasons;
    this.series.studyConsole.print(
      `${shown}: ${judged.verdict === 'generator' ? 'too much for the generator' : judged.verdict}; ${reason}`,
    );
  }
}
