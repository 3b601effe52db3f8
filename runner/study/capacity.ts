// A capacity search: calm runs that give the reference times, and a run for each level.
import { conclude, type CutShort } from '../analysis/study/answer.ts';
import { breachOf, formatUse } from '../analysis/study/checks.ts';
import {
  DEFAULT_CRITERIA,
  DEFAULT_THRESHOLDS,
  hasErrors,
  judgeLevel,
  slowed,
  type Judgement,
} from '../analysis/study/criteria.ts';
import { isAppLocal } from '../analysis/study/noise.ts';
import { isHostNoisy, nextLoad, NOISY_RUNS, type Range } from '../analysis/study/search.ts';
import { formatLoad } from '../analysis/study/table.ts';
import type { Settings } from '../config/settings.ts';
import { resolveThresholds } from '../config/thresholds.ts';
import { Cancelled } from '../coordinator/cancel.ts';
import { stuckInLobby } from '../gate/multiplayer.ts';
import { UsageError } from '../core/errors.ts';
import { MAX_USERS } from '../core/plan.ts';
import type { Capacity, CapacityLevel } from '../core/study.ts';
import { formatMs } from '../core/format.ts';
import { parseDuration, parseRate } from '../core/duration.ts';
import { CoreSpeed } from '../probes/core-speed.ts';
import { CalmRuns, FIRST_USERS } from './calm-runs.ts';
import { HostWatch } from './host-watch.ts';
import type { FinishedRun, RunSeries } from './series.ts';

const MAX_RATE = 100_000;
/** A level that failed by less than this ratio leaves no backlog for the app to recover from. */
const MILD = 2;

const VERDICT_WORDS: Record<CapacityLevel['verdict'], string> = {
  holds: 'holds',
  fails: 'fails',
  generator: 'too much for the generator',
  noise: 'set aside, since the host was disturbed',
};

const wholeSeconds = (ms: number): number => Math.ceil(ms / 1000) * 1000;

/** A level is a steady load, so it has no disruption, and nothing for a threshold on one to test. */
function withoutDisruptions(settings: Settings): Settings {
  const kept = Object.entries(settings.thresholds ?? {}).filter(
    ([metric]) => !/^\s*(recovery\b|disruption\.)/.test(metric),
  );
  return { ...settings, disruptions: undefined, thresholds: Object.fromEntries(kept) };
}

function isMild(level: CapacityLevel, { summary, reading }: FinishedRun): boolean {
  if (level.verdict === 'holds') return true;
  const isJustOver = (breachOf(level)?.ratio ?? Infinity) < MILD;
  return isJustOver && level.verdict !== 'generator' && !hasErrors(summary, reading);
}

export class CapacitySearch {
  private readonly levels: CapacityLevel[] = [];
  private readonly range: Range;
  private readonly durationMs: number;
  private readonly usesDefaults: boolean;
  private readonly criteria: string[];
  private readonly settings: Settings;
  private readonly hosts = new HostWatch();
  private readonly cores = new CoreSpeed();
  private readonly calm: CalmRuns;
  /** The runs to judge again once the calm values are warm. Undefined from then on, and if no criterion needs those. */
  private provisional: Map<CapacityLevel, FinishedRun> | undefined;
  /** The latest runs in a row that were set aside only for a burst of other processes, and their own judgements. */
  private suspects: [CapacityLevel, Judgement][] = [];
  private areBurstsOwn = false;
  /** What the app needs before the next run. */
  private needs: 'recovery' | 'rest' | 'nothing' | 'to-be-left' = 'nothing';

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
    this.calm = new CalmRuns(settings, this.durationMs, series, this.hosts);
    this.provisional = this.usesDefaults ? new Map() : undefined;
    this.criteria = this.usesDefaults
      ? DEFAULT_CRITERIA
      : thresholds.map(({ metricText, testText }) => `${metricText}: ${testText}`);
  }

  /** `report` gets the answer so far, after each level. */
  async run(report: (capacity: Capacity) => Promise<unknown>): Promise<Capacity> {
    const { print } = this.series.studyConsole;
    const result = (cutShort?: CutShort): Capacity => ({
      ...conclude(this.levels, this.range, cutShort, this.usesDefaults ? this.calm.disturbance : undefined),
      criteria: this.criteria,
    });
    print(`A level holds if: ${this.criteria.join('; ')}.`);
    await this.calm.measure(this.range);
    try {
      for (;;) {
        const load = nextLoad(this.levels, this.range);
        const hasFailed = this.levels.some(({ verdict }) => verdict === 'fails' || verdict === 'generator');
        // By the end of the doubling, the load has warmed the app.
        const needsWarmCalm = this.provisional !== undefined && (hasFailed || load === undefined);
        if (load === undefined && (!needsWarmCalm || isHostNoisy(this.levels))) break;
        if (!(await this.settle()))
          return result(this.levels.at(-1)?.verdict === 'noise' ? 'noise' : 'no-recovery');
        if (needsWarmCalm) {
          await this.judgeByWarmCalm();
          // Limits that noise has raised would let too much hold.
          if (this.calm.disturbance && !this.settings.allowSaturation) return result('noise');
        } else if (load !== undefined) {
          if (this.levels.at(-1)?.verdict === 'noise') await this.hosts.awaitQuiet(this.series.studyConsole);
          await this.tryLevel(load);
        }
        await report({ ...result(), ...(this.provisional && { endedBy: null }) });
      }
    } catch (error) {
      if (!(error instanceof Cancelled)) throw error;
      return result('signal');
    }
    return result();
  }

  /** Takes the calm values anew, and judges the levels so far by them. */
  private async judgeByWarmCalm(): Promise<void> {
    await this.calm.measureWarm();
    for (const [level, run] of this.provisional ?? []) {
      const judged = this.judge(run);
      const before = level.verdict;
      if (before === 'noise') continue;
      // Whether a level was disturbed is asked only of one that fails, so one that held is not blamed on the app unasked.
      const disturbance =
        before === 'holds' && judged.verdict !== 'holds' && this.hosts.disturbance(run.fold);
      Object.assign(level, judged, disturbance && { verdict: 'noise', reasons: [disturbance.reason] });
      if (level.verdict !== before) this.printLevel(level);
    }
    this.provisional = undefined;
  }

  /** Waits until the app is ready for the next run. False if it does not recover. */
  private async settle(): Promise<boolean> {
    if (this.needs === 'recovery') this.needs = (await this.calm.recovers()) ? 'rest' : 'to-be-left';
    if (this.needs === 'to-be-left') return false;
    if (this.needs === 'rest') await this.hosts.rest(this.series.studyConsole.signal);
    this.needs = 'nothing';
    return true;
  }

  private async tryLevel(load: number): Promise<void> {
    const { settings, range } = this;
    const { visitMs } = this.calm;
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
    const shown = this.describe(load);
    const name = `${String(this.levels.length + 1).padStart(2, '0')} ${shown}`;
    const levelSettings = {
      ...settings,
      load: { ...shape, duration: settleMs + measuredMs },
      warmup: settleMs,
      isWindowed: true,
      grace: 0,
      thresholds: this.usesDefaults ? DEFAULT_THRESHOLDS : settings.thresholds,
    };
    const [run, hostSlowdown] = await this.cores.during(() => this.series.run(name, levelSettings));
    const { fold, summary, reading } = run;
    const [shortfall] = fold.shortfalls;
    if (shortfall !== undefined) throw new UsageError(`at ${shown}: ${shortfall}`);
    this.needs = 'rest';
    // Arrivals that --max-users turned away say nothing against the app, unless it had slowed down.
    if (
      summary.visits.dropped > 0 &&
      !summary.visits.failed &&
      !summary.failedCalls &&
      slowed(fold, this.calm.values).length === 0
    ) {
      range.most = Math.max(
        0,
        ...this.levels.filter(({ verdict }) => verdict === 'holds').map((level) => level.load),
      );
      this.series.studyConsole.print(`${shown} is beyond --max-users.`);
      return;
    }
    const judged = this.judge(run);
    const level = { load, ...judged, ...reading, ...(isAppLocal(fold) && { hostSlowdown }) };
    if (!isMild(level, run)) this.needs = 'recovery';
    await this.setAsideIfDisturbed(level, judged, run);
    this.levels.push(level);
    this.provisional?.set(level, run);
    this.printLevel(level);
  }

  private judge({ fold, summary, reading }: FinishedRun): Judgement {
    const judged = judgeLevel(fold, summary, reading, this.calm.values, this.usesDefaults);
    // These users make whole groups, so nobody is left over.
    const stuck = this.range.searched === 'users' && judged.verdict === 'holds' ? stuckInLobby(fold) : [];
    return stuck.length > 0 ? { ...judged, verdict: 'fails', reasons: stuck } : judged;
  }

  /** A shortage of CPU makes an app slow. It explains errors only if they came with that, and the user has not accepted it. */
  private couldBeNoise({ fold, summary, reading }: FinishedRun): boolean {
    if (!hasErrors(summary, reading)) return true;
    return !this.settings.allowSaturation && slowed(fold, this.calm.values).length > 0;
  }

  private async setAsideIfDisturbed(
    level: CapacityLevel,
    judged: Judgement,
    run: FinishedRun,
  ): Promise<void> {
    const earlier = this.suspects;
    this.suspects = [];
    if (level.verdict === 'holds' || !this.couldBeNoise(run) || !this.hosts.mayBeDisturbed(run.fold)) return;
    await this.settle();
    const disturbance = this.hosts.disturbance(run.fold);
    if (!disturbance || (!disturbance.isCertain && this.areBurstsOwn)) return;
    if (!disturbance.isCertain && earlier.length + 1 === NOISY_RUNS) {
      // They came with the load each time, and never without it.
      this.areBurstsOwn = true;
      for (const [suspect, own] of earlier) Object.assign(suspect, own);
      this.series.studyConsole.print(
        "Those processes work only under load, so they count as the app's own. Give them a --probe.",
      );
      return;
    }
    if (!disturbance.isCertain) this.suspects = [...earlier, [level, judged]];
    level.verdict = 'noise';
    level.reasons = [disturbance.reason];
  }

  private describe(load: number): string {
    const { searched } = this.range;
    return `${formatLoad(searched, load)}${searched === 'users' ? ' users' : ''}`;
  }

  private printLevel({ load, verdict, reasons, checks: [worst] = [], p95 }: CapacityLevel): void {
    const nearest = worst ? `${worst.criterion} was ${formatUse(worst)}` : `p95 ${formatMs(p95)}`;
    this.series.studyConsole.print(
      `${this.describe(load)}: ${VERDICT_WORDS[verdict]}; ${reasons[0] ?? nearest}`,
    );
  }
}
