// One visit's side of `delivery.send` and `delivery.receive`.
import type { Delivery, DeliveryKey, SendOptions } from '../api/multiplayer.ts';
import { haltJourney, scopes, type Scope } from '../api/scope.ts';
import { hexOf, textOfKey } from '../audit/keys.ts';
import { now } from '../core/clock.ts';
import { getOrCreate } from '../core/maps.ts';
import type { VisitAssignment } from '../core/plan.ts';
import type { Activity } from '../core/response.ts';
import type { EngineSession } from '../engines/engine.ts';
import { checkOptions } from '../protocols/common/client-helpers.ts';
import { arrivedAt, sentAt } from './arrival.ts';
import type { Presence } from './joining.ts';
import type { VisitMeter } from './meter.ts';
import type { MultiplayerLink } from './multiplayer-link.ts';

export interface DeliveringVisit extends Pick<
  Scope['visit'],
  'isOver' | 'failUnawaited' | 'playwrightSettings'
> {
  readonly assignment: VisitAssignment;
  readonly meter: VisitMeter;
  readonly session: EngineSession | undefined;
}

/** The visit's use of one name. */
interface Use {
  name: string;
  presence: () => Presence;
  isListening: boolean;
  /** When a `receive` last gave up. */
  gaveUpAt: number;
}

/** A visit that fails this soon after a `receive` gave up has failed by that. */
const RETHROW_MS = 1000;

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
  private endedAt = 0;

  constructor(
    private readonly link: MultiplayerLink,
    private readonly visit: DeliveringVisit,
    private readonly group: string | undefined,
  ) {}

  /** The visit has ended. */
  cutOff(): void {
    this.endedAt = now();
    for (const wait of [...this.openWaits]) this.endInVain(wait, true);
  }

  /** Resolves when all is reported. The page must still be open. */
  async leave(hasFailed: boolean): Promise<void> {
    const { endedAt: at } = this;
    await this.reporting;
    for (const use of this.uses.values())
      if (use.isListening)
        this.link.addDelivery((onRunClock) => ({
          kind: 'left',
          ...this.about(use),
          atMs: onRunClock(at),
          hasFailed: hasFailed && at - use.gaveUpAt < RETHROW_MS,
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
    let value: Value;
    try {
      value = await this.watch(activities, action);
    } catch (error) {
      this.visit.meter.count('delivery.unsent', { name: use.name });
      throw error;
    }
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
    const began = now();
    const open = { use, from: began };
    const activities: Activity[] = [];
    this.openWaits.add(open);
    try {
      const seen = await this.watch(activities, () => this.besideSteps(wait));
      const ended = now();
      const keys = [seen ?? []].flat().map((key) => hashOf(key, USAGE.receive));
      if (keys.length === 0 || !this.openWaits.delete(open)) return seen;
      const { since, ready } = use.presence();
      const hasAsked = this.visit.meter.lastCallAt >= began;
      this.afterSettling(activities, () => {
        const { at, unsureUntil } = arrivedAt(activities, began, ended, hasAsked);
        for (const key of keys)
          this.link.addDelivery((onRunClock) => ({
            kind: 'received',
            ...this.about(use),
            key,
            atMs: onRunClock(at),
            unsureUntilMs: unsureUntil === undefined ? undefined : onRunClock(unsureUntil),
            sinceMs: onRunClock(since),
            readyMs: onRunClock(ready),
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
      return { name: storedName, presence: meter.joining.mark(now()), isListening: false, gaveUpAt: 0 };
    });
  }

  private listen(use: Use): void {
    if (use.isListening) return;
    use.isListening = true;
    const { since } = use.presence();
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
    if (!isCut) wait.use.gaveUpAt = to;
    const { since } = wait.use.presence();
    this.link.addDelivery((onRunClock) => ({
      kind: 'waited',
      ...this.about(wait.use),
      fromMs: onRunClock(wait.from),
      toMs: onRunClock(to),
      sinceMs: onRunClock(since),
      isCut,
    }));
  }

  private besideSteps<Value>(wait: () => Value | Promise<Value>): Value | Promise<Value> {
    return this.visit.playwrightSettings?.waitBesideSteps?.(wait) ?? wait();
  }

  /** Runs `work`, and gathers what it awaits. */
  private watch<Value>(activities: Activity[], work: () => Value): Value {
    const scope: Scope = scopes.getStore() ?? { visit: this.visit, steps: [] };
    const watched = {
      ...scope,
      deliveries: [...(scope.deliveries ?? []), activities],
      // A Playwright test's step changes with each action.
      get steps() {
        return scope.steps;
      },
    };
    return scopes.run(watched, work);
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
