// Groups and deliveries: what visits report to the run's coordinator, and what it answers. Times are ms from the start
// of the run, on the coordinator's clock.

export const MAX_GROUP_SIZE = 10_000;

/** A visit's place in its group. `seat` counts from 1. */
export interface GroupSeat {
  id: number;
  seat: number;
  size: number;
  /** Its members wait for each other before they begin, as those of a closed load do. */
  startsTogether?: true;
}

/** Tells a group from all others. The two builds of a comparison have groups of the same id. */
export function groupKeyOf({ id }: GroupSeat, old: true | undefined): string {
  return old ? `${id} old` : String(id);
}

/** The tags of what is counted, and the build that it is about. */
export interface Origin {
  scenario: string;
  warmup?: true;
  old?: true;
}

export type GroupReport = { group: string; seat: number } & (
  | {
      kind: 'seated';
      size: number;
      origin: Origin;
      /** By when the plan has filled the group. Null if it does not say. */
      fullByMs: number | null;
      /** The member's visit could not start. */
      isAbsent?: true;
    }
  /** The member has come to its `nth` meeting, from 1. `value` is JSON. */
  | { kind: 'meet'; nth: number; name: string; value?: string }
  | { kind: 'ended'; hasPassed: boolean }
);

export type GroupOrder = { group: string } & (
  | { kind: 'full' }
  /** `values` are by seat, and null for a member who brought none. */
  | { kind: 'met'; nth: number; values: (string | null)[] }
  /** The member in `seat` is the cause. With `error` it must fail with that, and all others are released. */
  | { kind: 'broken'; seat: number; error?: string }
  | { kind: 'unfilled' }
);

/** `visit` is the visit's id, and `key` a hash. */
export type DeliveryReport = { name: string; visit: number; old?: true } & (
  | {
      kind: 'sent';
      key: string;
      scenario: string;
      group?: string;
      to?: number;
      /** When the journey began to send, and when its input was. */
      fromMs: number;
      atMs: number;
    }
  /** The visit's first `receive` of this name. */
  | { kind: 'listening'; scenario: string; group?: string; sinceMs: number }
  | {
      kind: 'received';
      key: string;
      atMs: number;
      /** If the visit did not see it come: it may have come at any time up to this. */
      unsureUntilMs?: number;
      /** What was sent before this, the visit has fetched, and not been delivered. */
      sinceMs: number;
      /** From then on it had joined for certain. */
      readyMs: number;
    }
  /** A `receive` got nothing. `isCut` if the visit ended under it. */
  | { kind: 'waited'; fromMs: number; toMs: number; sinceMs: number; isCut: boolean }
  /** `hasFailed` if its last `receive` is what failed the visit. */
  | { kind: 'left'; atMs: number; hasFailed: boolean }
);

export type MultiplayerReport =
  | GroupReport
  | { kind: 'deliveries'; reports: DeliveryReport[]; clockDoubtMs: number }
  /** How many of the worker's visits wait for others. It is sent after any such wait has begun or ended. */
  | { kind: 'waiting'; visits: number }
  /** `askedMs` is on the worker's own clock. */
  | { kind: 'clock'; askedMs: number }
  /** The worker or machine has gone, with all of its visits. */
  | { kind: 'lost' };

export type MultiplayerOrder =
  | GroupOrder
  /** Nobody else can come to a lobby any more. */
  | { kind: 'stranded' }
  | { kind: 'clock'; askedMs: number; answeredMs: number };

/** The way to a worker: its number, after its machine's if the run has several. */
export type Route = number[];

export function isBehind(route: Route, start: Route): boolean {
  return start.every((hop, index) => route[index] === hop);
}
