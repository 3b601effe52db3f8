// Records what became of a send. All of it is dated by the send: dated by their arrival, a crowd's quick and slow
// copies would fall into different seconds.
import type { Plan } from '../core/plan.ts';
import type { Send } from './channel.ts';
import type { Counter } from './counter.ts';

export class DeliveryMeter {
  constructor(
    private readonly counter: Counter,
    private readonly plan: Pick<Plan, 'warmupMs' | 'isWindowed'>,
  ) {}

  count(metric: string, send: Send, scenario: string, amount = 1): void {
    this.counter.count(this.seriesOf(metric, send, scenario), send.atMs, amount);
  }

  time(send: Send, scenario: string, ms: number): void {
    this.counter.time(this.seriesOf('delivery', send, scenario), send.atMs, ms);
  }

  /** A delivery is of the warm-up if it was sent in it, since one writer's visit may last the whole run. */
  private seriesOf(
    metric: string,
    { channel, atMs }: Send,
    scenario: string,
  ): Parameters<Counter['count']>[0] {
    const { warmupMs, isWindowed } = this.plan;
    const warmup = (!isWindowed && atMs < warmupMs) || undefined;
    return { metric, name: channel.name, scenario, warmup, old: channel.old };
  }
}
