// All that one visit does with others: its group, its waits for them, and its deliveries.
import {
  NO_GROUP,
  type Delivery,
  type Group,
  type LobbyOptions,
  type MultiplayerHost,
} from '../api/multiplayer.ts';
import type { WorkerContext } from './context.ts';
import { GroupMember, type Release } from './group-member.ts';
import { OtherWaits } from './other-waits.ts';
import type { StepOutcome } from './steps.ts';
import { VisitDeliveries, type DeliveringVisit } from './visit-deliveries.ts';

interface PlayingVisit extends DeliveringVisit {
  readonly isStopped: boolean;
  fail(error: Error): void;
  interrupt(): void;
}

export class VisitMultiplayer implements MultiplayerHost {
  readonly waits: OtherWaits;
  readonly member: GroupMember | undefined;
  /** Set if the visit was ended for its group's sake. */
  releasedBy: Release | undefined;
  private readonly deliveries: VisitDeliveries;

  constructor(
    context: WorkerContext,
    private readonly visit: PlayingVisit,
  ) {
    const { multiplayer: link } = context;
    const { group, old } = visit.assignment;
    this.waits = new OtherWaits(context, visit);
    this.member = group && new GroupMember(link, visit, group, old, this);
    this.deliveries = new VisitDeliveries(link, visit, this.member?.key);
  }

  get group(): Group {
    return this.member?.group ?? NO_GROUP;
  }

  get delivery(): Delivery {
    return this.deliveries.delivery;
  }

  waitForOthers<Value>(wait: () => Promise<Value>, options?: LobbyOptions): Promise<Value> {
    return this.waits.inLobby(wait, options);
  }

  release(cause: Release): void {
    if (this.visit.isOver) return;
    this.releasedBy = cause;
    this.visit.interrupt();
  }

  /** The visit has just ended. */
  end(outcome: StepOutcome): void {
    this.waits.cutOff();
    this.deliveries.cutOff();
    this.member?.ended(outcome === 'passed', this.visit.isStopped);
  }

  /** Call it while the page is still open. A visit that failed in a group that had broken turns out to be released. */
  async finish(hasFailed: boolean): Promise<void> {
    const { member, visit } = this;
    await this.deliveries.leave(hasFailed);
    if (hasFailed && !visit.isStopped && (await member?.failedSecond())) this.releasedBy = 'broken';
    member?.close();
  }
}
