// What the coordinator and the dashboard's thread say to each other.
import type { Objection } from '../../runner/core/control.ts';
import type { RunRecord } from '../../runner/core/events.ts';
import type { FeedChange } from '../../runner/outputs/feed.ts';
import type { Address } from './listen.ts';

export type ToThread =
  | { type: 'open'; run: RunRecord; address: Address }
  | { type: 'change'; change: FeedChange }
  /** The answer to a `control`. */
  | { type: 'controlled'; id: number; objection: Objection | undefined }
  | { type: 'close' };

export type FromThread =
  | { type: 'opened'; url: string }
  /** The server cannot listen. These are the fields of a `UsageError`. */
  | { type: 'refused'; message: string; hint: string | undefined }
  | { type: 'control'; id: number; action: unknown }
  | { type: 'closed' };
