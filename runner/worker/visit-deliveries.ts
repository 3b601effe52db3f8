// One visit's side of `delivery.send` and `delivery.receive`.
import type { Delivery, DeliveryKey, SendOptions } from '../api/multiplayer.ts';
import { haltJourney, scopes, type Scope } from '../api/scope.ts';
import { hexOf, textOfKey } from '../audit/keys.ts';
import { now, stamp } from '../core/clock.ts';
import { getOrCreate } from '../core/maps.ts';
import type { VisitAssignment } from '../core/plan.ts';
import type { Activity } from '../core/response.ts';
import type { EngineSession } from '../engines/engine.ts';
import { checkOptions } from '../protocols/common/client-helpers.ts';
import { arrivedAt, sentAt } from './arrival.ts';
import type { VisitMeter } from './meter.ts';
import type { MultiplayerLink } from './multiplayer-link.ts';

export interface DeliveringVisit extends Pick<Scope['visit'], 'isOver' | 'failUnawaited'> {
  readonly assignment: VisitAssignment;
  readonly meter: VisitMeter;
  readonly session: EngineSession | undefined;
}

/** The visit's use of one name. */
interface Use {
  name: string;
  /** When the visit last asked the app for something, before it first used the name. That may have subscribed it. */
  since: number;
  isListening: boolean;
}

const USAGE = {
  send: "delivery.send() takes a name, a key that is text or a number, and a function: delivery.send('move', key, () => button.click())",
  receive:
    'delivery.receive() takes a name, and a function that waits and then returns the key of what it saw, as text or a number',
};

function hashOf(key: unknown, usage: string): string {
  const text = textOfKey(key);
  if (text === undefined) throw new TypeError(usage);
  // A key may be personal, so only its hash leaves the worker.
  return hexOf(text);
}

export class VisitDeliveries {
  /** What the journey is given. */
  readonly delivery: Delivery = {
    send: (name, key, action, options) => this.send(name, key, action, options),
    receive: (name, wait) => this.receive(name, wait),
  };
  private readonly uses = new Map<string, Use>();
  private readonly openWaits = new Set<{ use: Use; from: number }>();
  /** Reports wait for the page's times, and keep their order. */
  private reporting: Promise<void> | undefined;

  constructor(
    private readonly link: MultiplayerLink,
    private readonly visit: DeliveringVisit,
    private readonly group: string | undefined,
  ) {}

  /** The visit has ended. */
  cutOff(): void {
    for (const wait of [...this.openWaits]) this.endInVain(wait, true);
  }

  /** Resolves when all is reported. The page must still be open. */
  async leave(hasFailed: boolean): Promise<void> {
    const at = now();
    await this.reporting;
    for (const use of this.uses.values())
      if (use.isListening)
        this.link.addDelivery((onRunClock) => ({
          kind: 'left',
          ...this.about(use),
          atMs: onRunClock(at),
          hasFailed,
        }));
  }

  private async send<Value>(
    name: string,
    key: DeliveryKey,
    action: () => Value | Promise<Value>,
    options: SendOptions = {},
  ): Promise<Value> {
    if (this.visit.isOver) return haltJourney();
    const use = this.use(name, action, USAGE.send);
    const hash = hashOf(key, USAGE.send);
    checkOptions('delivery.send()', options, ['to']);
    const { to } = options;
    if (to !== undefined && !(Number.isInteger(to) && to > 0))
      throw new TypeError('delivery.send(): "to" is how many should receive it, from 1');
    const from = now();
    const activities: Activity[] = [];
    const value = await this.watch(activities, action);
    this.afterSettling(activities, () => {
      const at = sentAt(activities, from);
      this.link.addDelivery((onRunClock) => ({
        kind: 'sent',
        ...this.about(use),
        ...this.place,
        key: hash,
        to,
        fromMs: onRunClock(from),
        atMs: onRunClock(at),
      }));
    });
    return value;
  }

  private async receive<Seen>(name: string, wait: () => Seen | Promise<Seen>): Promise<Seen> {
    if (this.visit.isOver) return haltJourney();
    const use = this.use(name, wait, USAGE.receive);
    this.listen(use);
    const began = stamp();
    const open = { use, from: began.at };
    const activities: Activity[] = [];
    this.openWaits.add(open);
    try {
      const seen = await this.watch(activities, wait);
      const ended = stamp();
      const keys = [seen ?? []].flat().map((key) => hashOf(key, USAGE.receive));
      if (keys.length === 0 || !this.openWaits.delete(open)) return seen;
      const since = this.sinceOf(use);
      this.afterSettling(activities, () => {
        const { at, unsureUntil } = arrivedAt(activities, began, ended);
        for (const key of keys)
          this.link.addDelivery((onRunClock) => ({
            kind: 'received',
            ...this.about(use),
            key,
            atMs: onRunClock(at),
            unsureUntilMs: unsureUntil === undefined ? undefined : onRunClock(unsureUntil),
            sinceMs: onRunClock(since),
          }));
      });
      return seen;
    } finally {
      this.endInVain(open, false);
    }
  }

  private get place(): { scenario: string; group: string | undefined } {
    return { scenario: this.visit.meter.tags.scenario ?? '', group: this.group };
  }

  private about({ name }: Use): { name: string; visit: number; old: true | undefined } {
    const { id, old } = this.visit.assignment;
    return { name, visit: id, old };
  }

  private use(name: unknown, work: unknown, usage: string): Use {
    if (typeof name !== 'string' || name.trim() === '' || typeof work !== 'function')
      throw new TypeError(usage);
    const { meter } = this.visit;
    const storedName = meter.name('deliveries', name);
    return getOrCreate(this.uses, storedName, () => {
      this.link.readClock();
      meter.note({ kind: 'delivery' });
      return { name: storedName, since: meter.lastAskedAt || now(), isListening: false };
    });
  }

  private sinceOf({ since }: Use): number {
    return Math.max(since, this.visit.meter.joinedAt);
  }

  private listen(use: Use): void {
    if (use.isListening) return;
    use.isListening = true;
    const since = this.sinceOf(use);
    this.link.addDelivery((onRunClock) => ({
      kind: 'listening',
      ...this.about(use),
      ...this.place,
      sinceMs: onRunClock(since),
    }));
  }

  private endInVain(wait: { use: Use; from: number }, isCut: boolean): void {
    if (!this.openWaits.delete(wait)) return;
    const to = now();
    const since = this.sinceOf(wait.use);
    this.link.addDelivery((onRunClock) => ({
      kind: 'waited',
      ...this.about(wait.use),
      fromMs: onRunClock(wait.from),
      toMs: onRunClock(to),
      sinceMs: onRunClock(since),
      isCut,
    }));
  }

  /** Runs `work`, and gathers what it awaits. */
  private watch<Value>(activities: Activity[], work: () => Value): Value {
    const scope: Scope = scopes.getStore() ?? { visit: this.visit, steps: [] };
    return scopes.run({ ...scope, deliveries: [...(scope.deliveries ?? []), activities] }, work);
  }

  /** Calls `report` once the page has given its times. The journey goes on meanwhile. */
  private afterSettling(activities: Activity[], report: () => void): void {
    const { session } = this.visit;
    if (!session?.settle) {
      report();
      return;
    }
    const settling = scopes.run(undefined, () => session.settle?.(activities));
    this.reporting = Promise.all([this.reporting, settling]).then(report);
  }
}
