// What a visit tells its trail. Notes are raw: they may hold secrets, and are never stored as they are. Internal.
import type { VisitRecord } from './evidence.ts';
import type { Pause } from './plan.ts';

/** Times are ms since the epoch. */
interface Timed {
  from: number;
  to: number;
}

interface Called extends Timed {
  name: string;
  step: string | undefined;
  failed: boolean;
}

export type Note =
  | { kind: 'begin'; at: number; scenario: string; row: Record<string, string> }
  | (Timed & { kind: 'step'; name: string; failed: boolean; response: number })
  /** `pause` is what `think()` was asked for; typing and watching have none. */
  | (Timed & { kind: 'think'; pause?: Pause })
  | (Called & { kind: 'method' | 'subscription' })
  | (Called & { kind: 'http' })
  /** One DDP message, without its framing. */
  | { kind: 'message'; at: number; direction: 'sent' | 'received'; text: string }
  | { kind: 'console'; at: number; text: string }
  | { kind: 'end'; at: number; record: VisitRecord };
