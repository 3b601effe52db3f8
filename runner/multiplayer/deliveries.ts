// Matches what visits sent with what others received, over all workers and machines, and counts times and misses.
// A send is kept only while it may still be received, so memory does not grow with the run.
import { getOrCreate } from '../core/maps.ts';
import { isBehind, type DeliveryReport, type Route } from '../core/multiplayer.ts';
import type { Plan } from '../core/plan.ts';
import { areMates, Channel, type Listener, type Receipt, type Send, type VainWait } from './channel.ts';
import type { Counter } from './counter.ts';
import { DeliveryMeter } from './delivery-meter.ts';
import type { GroupState } from './groups.ts';
import { sendOf, TOLERANCE_MS } from './matching.ts';
import { explainWait, isUndecided, knownToMiss, shortfallOf, unnamedMisses } from './misses.ts';

/** Workers report once a second, so two reports about one moment may come this far apart. */
const REPORT_LAG_MS = 2500;
/** The most that is held at once. Beyond that, the oldest are closed early. */
export const MAX_KEPT = { sends: 100_000, receipts: 2_000_000, unmatched: 200_000 };

type ReportOf<Kind> = Extract<DeliveryReport, { kind: Kind }>;
type Limits = Pick<Plan, 'waitTimeoutMs' | 'visitTimeoutMs' | 'warmupMs' | 'isWindowed'>;

function removeFrom<Item>(index: Map<string, Set<Item>>, key: string, item: Item): void {
  const items = index.get(key);
  if (items?.delete(item) && items.size === 0) index.delete(key);
}

export class Deliveries {
  private readonly channels = new Map<string, Channel>();
  /** Each of these sets is in the order in which its items were reported. */
  private readonly recent = new Set<Send>();
  /** Sends that were still undecided after the timeout, as when a receiver thinks before it looks. */
  private readonly overdue = new Set<Send>();
  private readonly unmatched = new Set<Receipt>();
  /** What listeners did, held until the sends that it may be about have been reported too. */
  private readonly held = new Set<Receipt | VainWait>();
  /** Held for longer, since another member's wait may explain them. */
  private readonly cutWaits = new Set<VainWait>();
  private receipts = 0;
  private lostMs = -Infinity;
  private readonly dueMs: number;
  private readonly meter: DeliveryMeter;

  constructor(
    private readonly limits: Limits,
    private readonly counter: Counter,
    private readonly groupOf: (key: string) => GroupState | undefined,
  ) {
    this.dueMs = limits.waitTimeoutMs + 3 * REPORT_LAG_MS;
    this.meter = new DeliveryMeter(counter, limits);
  }

  /** How many sends, receipts, waits and visits it holds. */
  get size(): number {
    let size =
      this.recent.size +
      this.overdue.size +
      this.unmatched.size +
      this.held.size +
      this.cutWaits.size +
      this.receipts;
    for (const { listeners, senders } of this.channels.values()) {
      size += listeners.size;
      for (const { audience } of senders.values()) size += 1 + audience.size;
    }
    return size;
  }

  add(report: DeliveryReport, route: Route, nowMs: number): void {
    const { name, old, visit } = report;
    const channel = getOrCreate(this.channels, `${old}:${name}`, () => new Channel(name, old));
    if (report.kind === 'sent') this.addSend(channel, report, nowMs);
    else if (report.kind === 'listening') this.addListener(channel, report, route);
    const listener = channel.listeners.get(visit);
    if (!listener) return;
    if (report.kind === 'received') {
      const { key, atMs, unsureUntilMs, sinceMs, readyMs } = report;
      this.held.add({ channel, listener, key, atMs, unsureUntilMs, sinceMs, readyMs, reportedMs: nowMs });
    } else if (report.kind === 'waited') {
      const { fromMs, toMs, sinceMs, isCut } = report;
      (isCut ? this.cutWaits : this.held).add({
        channel,
        listener,
        fromMs,
        toMs,
        sinceMs,
        isCut,
        reportedMs: nowMs,
      });
    } else if (report.kind === 'left') {
      listener.leftMs = report.atMs;
      listener.hasFailed = report.hasFailed;
    }
  }

  /** The listeners of a lost worker or machine have left, and their last receipts are lost with it. */
  lose(start: Route, nowMs: number): void {
    this.lostMs = nowMs;
    for (const { listeners } of this.channels.values())
      for (const listener of listeners.values())
        if (isBehind(listener.route, start)) listener.leftMs ??= nowMs;
  }

  /** Counts the misses that are certain by now, and forgets what is settled. Call it about once a second. */
  check(nowMs: number): void {
    this.takeHeld(nowMs);
    for (const send of this.recent) {
      if (nowMs - send.reportedMs < this.dueMs) break;
      this.countKnownMisses(send);
      this.recent.delete(send);
      if (isUndecided(send)) this.overdue.add(send);
      else this.close(send);
    }
    for (const send of this.overdue) {
      if (nowMs - send.reportedMs < this.dueMs + this.limits.visitTimeoutMs) break;
      this.close(send);
    }
    for (const receipt of this.unmatched) {
      if (nowMs - receipt.reportedMs < this.dueMs && this.unmatched.size <= MAX_KEPT.unmatched) break;
      this.forget(receipt);
    }
    this.makeRoom();
    for (const channel of this.channels.values()) this.forgetVisits(channel, nowMs);
  }

  /** Settles all that is open. With `haveAllPassed`, no listener can have been kept from listening. */
  finish(nowMs: number, haveAllPassed: boolean): void {
    this.takeHeld(Infinity);
    for (const send of [...this.overdue, ...this.recent]) this.close(send);
    for (const { name, old, unheard, hasHadListeners } of this.channels.values())
      for (const [scenario, amount] of haveAllPassed && !hasHadListeners ? unheard : [])
        this.counter.count({ metric: 'delivery.missed', name, scenario, old }, nowMs, amount);
  }

  private addSend(channel: Channel, report: ReportOf<'sent'>, nowMs: number): void {
    const { key, visit, scenario, to, fromMs, atMs } = report;
    const sender = getOrCreate(channel.senders, visit, () => ({ visit, audience: new Map(), openSends: 0 }));
    const send: Send = {
      channel,
      key,
      sender,
      scenario,
      group: report.group === undefined ? undefined : this.groupOf(report.group),
      to,
      fromMs,
      atMs,
      reportedMs: nowMs,
      received: new Set(),
      awaitedBy: undefined,
      missedBy: undefined,
    };
    sender.openSends++;
    this.recent.add(send);
    channel.sends.add(send);
    getOrCreate(channel.sendsByKey, key, () => new Set()).add(send);
    this.meter.count('delivery.sent', send, scenario);
    for (const receipt of channel.unmatched.get(key) ?? []) if (this.match(receipt)) this.forget(receipt);
  }

  private addListener(channel: Channel, report: ReportOf<'listening'>, route: Route): void {
    const { visit, scenario, group, sinceMs } = report;
    channel.hasHadListeners = true;
    channel.listeners.set(visit, {
      visit,
      route,
      scenario,
      group,
      sinceMs,
      readyMs: sinceMs,
      caughtUpMs: 0,
      hasReceived: false,
      leftMs: undefined,
      hasFailed: false,
    });
    // It tells that the name was in use, even if nothing comes of it.
    this.counter.count(
      { metric: 'delivery.listeners', name: channel.name, scenario, old: channel.old },
      sinceMs,
    );
  }

  private addReceipt(receipt: Receipt): void {
    const { channel, listener, key, atMs, unsureUntilMs, sinceMs } = receipt;
    listener.sinceMs = sinceMs;
    if (unsureUntilMs !== atMs) listener.caughtUpMs = Math.max(listener.caughtUpMs, atMs);
    if (this.match(receipt)) return;
    this.unmatched.add(receipt);
    getOrCreate(channel.unmatched, key, () => new Set()).add(receipt);
  }

  /** False if it has no send, or only one from before its listener joined, whose key may be used again. */
  private match(receipt: Receipt): boolean {
    const send = sendOf(receipt);
    if (!send) return false;
    this.receive(send, receipt);
    return send.atMs >= receipt.sinceMs;
  }

  private receive(
    send: Send,
    { listener, atMs, unsureUntilMs = -Infinity, sinceMs, readyMs }: Receipt,
  ): void {
    const { channel, sender } = send;
    send.received.add(listener);
    send.awaitedBy?.delete(listener);
    this.receipts++;
    // Whatever else is in doubt, it had joined when its first delivery came.
    if (!listener.hasReceived) listener.readyMs = Math.min(readyMs, send.atMs < sinceMs ? atMs : send.atMs);
    listener.hasReceived = true;
    sender.audience.set(listener, Math.max(send.atMs, sender.audience.get(listener) ?? 0));
    this.meter.count('delivery.received', send, listener.scenario);
    if (send.atMs < sinceMs) {
      this.meter.count('delivery.fetched', send, listener.scenario);
      return;
    }
    const ms = atMs - send.atMs;
    const isSure = unsureUntilMs < send.atMs || ms <= TOLERANCE_MS;
    if (!isSure || ms < -TOLERANCE_MS) {
      this.meter.count('delivery.untimed', send, listener.scenario);
      return;
    }
    channel.noteTime(atMs, ms);
    this.meter.time(send, listener.scenario, ms);
  }

  private takeHeld(nowMs: number): void {
    for (const report of this.held) {
      if (nowMs - report.reportedMs < REPORT_LAG_MS) break;
      this.held.delete(report);
      if ('key' in report) this.addReceipt(report);
      else explainWait(report);
    }
    for (const wait of this.cutWaits) {
      if (nowMs - wait.reportedMs < 2 * REPORT_LAG_MS) break;
      this.cutWaits.delete(wait);
      explainWait(wait);
    }
  }

  private countKnownMisses(send: Send): void {
    for (const listener of knownToMiss(send)) {
      (send.missedBy ??= new Set()).add(listener);
      this.receipts++;
      this.meter.count('delivery.missed', send, listener.scenario);
      if (send.to === undefined && !areMates(send, listener))
        this.meter.count('delivery.missed.withoutTo', send, listener.scenario);
    }
  }

  private close(send: Send): void {
    const { channel, sender, scenario, received } = send;
    this.countKnownMisses(send);
    const mayLackReceipts = send.atMs <= this.lostMs;
    const misses = mayLackReceipts ? 0 : unnamedMisses(send, this.dueMs);
    if (misses > 0) this.meter.count('delivery.missed', send, scenario, misses);
    else if (!mayLackReceipts && received.size === 0 && !send.missedBy && !send.group?.end) {
      this.meter.count('delivery.unheard', send, scenario);
      if (!channel.hasHadListeners)
        channel.unheard.set(scenario, (channel.unheard.get(scenario) ?? 0) + shortfallOf(send));
    }
    this.recent.delete(send);
    this.overdue.delete(send);
    channel.sends.delete(send);
    removeFrom(channel.sendsByKey, send.key, send);
    this.receipts -= received.size + (send.missedBy?.size ?? 0);
    if (--sender.openSends === 0) channel.senders.delete(sender.visit);
  }

  private makeRoom(): void {
    for (const sends of [this.overdue, this.recent]) {
      for (const send of sends) {
        if (this.recent.size + this.overdue.size <= MAX_KEPT.sends && this.receipts <= MAX_KEPT.receipts)
          return;
        if (sends === this.recent && isUndecided(send))
          this.meter.count('delivery.forgotten', send, send.scenario);
        this.close(send);
      }
    }
  }

  private forget(receipt: Receipt): void {
    this.unmatched.delete(receipt);
    removeFrom(receipt.channel.unmatched, receipt.key, receipt);
  }

  /** Forgets the listeners that had left well before the oldest open send. */
  private forgetVisits({ listeners, senders, sends }: Channel, nowMs: number): void {
    const [oldest] = sends;
    const beforeMs = Math.min(nowMs, oldest?.atMs ?? nowMs) - this.dueMs;
    const isGone = ({ leftMs }: Listener): boolean => leftMs !== undefined && leftMs < beforeMs;
    const gone = [...listeners.values()].filter(isGone);
    // Going through every audience is worth it only for many listeners at once.
    if (gone.length === 0 || 8 * gone.length < listeners.size) return;
    for (const { visit } of gone) listeners.delete(visit);
    for (const { audience } of senders.values())
      for (const listener of audience.keys()) if (isGone(listener)) audience.delete(listener);
  }
}
