import { now, stamp, systemClockOffsetMs, valueWithin } from '../../core/clock.ts';
import type { Meter } from '../../core/meter.ts';
import type { Activity, Reached } from '../../core/response.ts';
import type { CdpEvent } from './cdp-events.ts';
import { ReloadGate } from './reload-gate.ts';
import {
  shiftNotes,
  shiftReply,
  shiftRequest,
  type AgentNote,
  type AgentRequest,
  type AgentResult,
  type AgentWorld,
} from '../agent/protocol.ts';

/** The page's clock and ours differ by less than this. */
const SKEW_MS = 3;
/** A wait that ended this long after the page's last milestone was for something else, such as a quiet network. */
const MILESTONE_MS = 150;
/** How long a page gets to hand over its notes. A hung one must not hold the visit up. */
const ANSWER_MS = 1000;
const LATE_WATCH_MS = 100;
const MAX_NOTES = 2000;
const MAX_DIALOGS = 100;

type TimedNote = Exclude<AgentNote, { kind: 'vitals' | 'task' }>;

/** Keeps the times that one visit's pages report, and replaces Node's times with them. */
export class PageClock {
  /** When the latest input or navigation was sent. */
  lastActedAt = now();
  /** When the latest input was. */
  lastInputAt = 0;
  /** Waits for a URL or a load state. */
  readonly navigationWaits = new WeakSet<Activity>();
  /** The journey's calls that have not returned. */
  readonly pendingCalls = new Set<Promise<unknown>>();
  readonly reloads = new ReloadGate();
  private notes: TimedNote[] = [];
  private lastReplyAt = 0;
  private hasNavigated = false;
  private readonly vitals = new Map<number, Extract<AgentNote, { kind: 'vitals' }>>();
  /** An open dialog halts its page until the user answers, so that time is the user's. */
  private dialogs: Activity[] = [];
  private thinksUntil = 0;
  private readonly lateWatches = new Set<Promise<unknown>>();
  private readonly settled = new WeakSet<Activity>();

  constructor(
    private readonly meter: Meter,
    private readonly worlds: () => AgentWorld[],
  ) {}

  /** Notes that an input or a navigation was sent, and returns `at`. */
  acted(at: number, isInput: boolean): number {
    if (isInput) this.lastInputAt = at;
    this.meter.input(at);
    this.lastActedAt = at;
    return at;
  }

  event({ method }: CdpEvent): void {
    this.meter.busy(now());
    if (method === 'Page.javascriptDialogOpening')
      this.dialogs = [...this.dialogs.slice(-MAX_DIALOGS), { kind: 'pause', began: stamp() }];
    else if (method === 'Page.javascriptDialogClosed')
      for (const dialog of this.dialogs) dialog.ended ??= stamp();
    // A document that comes during a think must be watched too. Playwright knows of it a moment after this.
    const isNewDocument =
      method === 'Runtime.executionContextCreated' || method === 'Page.domContentEventFired';
    if (isNewDocument && now() < this.thinksUntil)
      setImmediate(() => this.watchThink(this.thinksUntil - now()));
  }

  /** Has the pages keep snapshots for the next `ms`, so that a state that comes meanwhile can be timed. */
  watchThink(ms: number): void {
    this.thinksUntil = now() + ms;
    const request = { kind: 'think', since: this.lastActedAt, budgetMs: ms } as const;
    for (const world of this.worlds()) this.ask(world, request).catch(() => undefined);
  }

  async ask(world: AgentWorld, request: AgentRequest): Promise<AgentResult> {
    if (request.kind === 'watch') this.thinksUntil = 0;
    const { sentAt, ...reply } = await world.ask(shiftRequest(request, systemClockOffsetMs()));
    const { result, receivedAt, notes } = shiftReply(reply, -systemClockOffsetMs(reply.receivedAt));
    this.meter.time('generator.delay', { name: 'page' }, receivedAt - sentAt);
    this.keepNotes(notes);
    if (request.kind !== 'drain' && request.kind !== 'think') this.lastReplyAt = now();
    return result;
  }

  /** Takes the notes of a document that is leaving. */
  addNotes(notes: AgentNote[]): void {
    this.keepNotes(shiftNotes(notes, -systemClockOffsetMs()));
  }

  private keepNotes(notes: AgentNote[]): void {
    for (const note of notes) {
      if (note.kind === 'vitals') this.vitals.set(note.document, note);
      else if (note.kind === 'task') this.meter.busy(note.at, note.at + note.ms);
      else this.notes.push(note);
    }
    if (this.notes.length > MAX_NOTES) this.notes = this.notes.slice(-MAX_NOTES / 2);
  }

  /** The agent may say when a state came a moment after Playwright has seen it. */
  addLateWatch(watch: Promise<unknown>): void {
    this.lateWatches.add(watch);
    void watch.finally(() => this.lateWatches.delete(watch));
    setTimeout(() => this.lateWatches.delete(watch), LATE_WATCH_MS).unref();
  }

  /** A document gets no event for a navigation that the browser starts, so its notes must be fetched first. */
  async beforeNavigation(): Promise<void> {
    if (this.hasNavigated) await this.drain(true);
    this.hasNavigated = true;
  }

  private async drain(vitals: boolean): Promise<void> {
    await valueWithin(
      ANSWER_MS,
      Promise.allSettled(this.worlds().map((world) => this.ask(world, { kind: 'drain', vitals }))),
    );
  }

  /** Puts activities that have ended on the page's clock, and adds the dialogs that came among them. */
  async settle(activities: Activity[]): Promise<void> {
    if (this.lateWatches.size > 0) await valueWithin(LATE_WATCH_MS, Promise.all(this.lateWatches));
    const open = activities.filter(
      (one) => one.ended && (one.actedAt !== undefined || this.navigationWaits.has(one)),
    );
    const lacksPageTimes = (one: Activity): boolean =>
      !this.settled.has(one) && !this.correct({ ...one }, one);
    if (
      open.some(
        (one) => lacksPageTimes(one) || (one.kind !== 'input' && (one.ended?.at ?? 0) > this.lastReplyAt),
      )
    )
      await this.drain(false);
    for (const activity of open) {
      if (!this.settled.has(activity)) this.correct(activity, activity);
      this.settled.add(activity);
    }
    const from = activities[0]?.began.at ?? Infinity;
    const dialogs = this.dialogs.filter(({ ended }) => (ended?.at ?? Infinity) > from);
    if (dialogs.length > 0)
      activities.splice(0, Infinity, ...[...activities, ...dialogs].sort((a, b) => a.began.at - b.began.at));
  }

  async recordVitals(): Promise<void> {
    await this.drain(true);
    for (const { document, vitals, inpAt } of this.vitals.values()) {
      const { ttfb = 0 } = vitals;
      for (const [name, ms] of Object.entries(vitals)) {
        const from = name === 'inp' ? inpAt : document + ttfb;
        const paintMs = name === 'fcp' || name === 'lcp' ? ms - ttfb : 0;
        const workMs = name === 'inp' ? ms : paintMs;
        this.meter.timePage(`vitals.${name}`, {}, ms, [
          { from, to: from + workMs, ms: workMs, mayIdle: name !== 'inp' },
        ]);
      }
    }
  }

  /** Writes the page's times for `activity` into `into`. False if the page has reported none. */
  private correct(into: Activity, activity: Activity): boolean {
    const endedAt = activity.ended?.at ?? now();
    const between = (kind: TimedNote['kind'], from: number): TimedNote[] =>
      this.notes.filter(
        (note) => note.kind === kind && note.at >= from - SKEW_MS && note.at <= endedAt + SKEW_MS,
      );
    const lastMilestone = (from: number): Reached | undefined => {
      const all = between('milestone', from);
      const top = all.filter((note) => 'top' in note && note.top);
      const recent = (notes: TimedNote[]): number | undefined => {
        const at = Math.max(...notes.map((note) => note.at));
        return notes.length > 0 && endedAt - Math.max(at, activity.began.at) < MILESTONE_MS ? at : undefined;
      };
      const isOfFrame = this.navigationWaits.has(activity) && !top.some(({ at }) => at >= this.lastActedAt);
      const at = isOfFrame ? recent(all) : (recent(top) ?? recent(all));
      return at === undefined ? undefined : { at, exact: true };
    };

    if (activity.actedAt === undefined) {
      into.awaited = lastMilestone(0);
      return into.awaited !== undefined;
    }
    if (activity.kind === 'navigation') {
      into.done = lastMilestone(activity.actedAt);
      into.actedAt = between('document', activity.actedAt)[0]?.at ?? activity.actedAt;
      return into.done !== undefined;
    }
    // Playwright selects options and sets files by script, so for those there is no moment of sending to go by.
    const trusted = between('input', activity.actedAt).filter((note) => 'trusted' in note && note.trusted);
    const inputs = activity.isScripted
      ? between('input', Math.max(activity.began.at, activity.awaited?.at ?? 0))
      : trusted;
    const first = inputs[0];
    const last = inputs.at(-1);
    if (!first || last?.kind !== 'input') return false;
    into.actedAt = Math.min(first.at, endedAt);
    const navigated = between('document', first.at).length > 0 ? lastMilestone(first.at) : undefined;
    into.done = navigated ?? (last.handledAt === undefined ? undefined : { at: last.handledAt, exact: true });
    return into.done !== undefined;
  }
}
