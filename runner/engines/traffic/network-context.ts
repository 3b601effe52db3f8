import type { Meter } from '../../core/meter.ts';
import type { Plan } from '../../core/plan.ts';
import type { TrackerContext } from '../../protocols/common/tracker.ts';
import type { NetworkClock } from '../pages/cdp-events.ts';
import type { OwnHosts } from './own-hosts.ts';

/** What the observers of a context's network need of their visit. */
export interface NetworkContext {
  meter: Meter;
  clock: NetworkClock;
  plan: Pick<Plan, 'url' | 'hosts' | 'allow' | 'waitTimeoutMs' | 'sendsAllNotes' | 'websocket'>;
  ownHosts: OwnHosts;
  /** The routes that the worker's pages have been seen to poll. */
  longPolls: Set<string>;
  learnt: TrackerContext['learnt'];
  /** When the user last used the keyboard or the mouse. */
  lastInputAt(): number;
}
