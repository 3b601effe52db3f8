// The `ddp` that a protocol journey is given.
import type { Duration } from '../core/duration.ts';
import type { Unchecked } from './unchecked.ts';

export interface Document {
  /** In a collection with other ids, a number or `{ $type: 'oid', $value }`, which can be handed back as it is. */
  _id: string;
  [field: string]: Unchecked;
}

/** An `_id`, fields that must be equal, or a test. */
export type Selector<Doc> =
  string | number | { $type: 'oid'; $value: string } | Partial<Doc> | ((document: Doc) => unknown);

/** The documents that the server has published to this visit, in the order in which they came. */
export interface Collection<Doc = Document> {
  find(selector?: Selector<Doc>): Doc[];
  findOne(selector?: Selector<Doc>): Doc | undefined;
  /** The first document that matches, now or as soon as one does. */
  waitFor(selector?: Selector<Doc>, options?: { timeout?: Duration }): Promise<Doc>;
}

export interface Subscription {
  stop(): void;
}

/** A method's `randomSeed`, as Meteor's client sends it when the method's stub inserts. */
export interface Seed {
  readonly value: string;
  /** The id of the first document that the method inserts into that collection; with `nth` 1, of the second. */
  id(collection: string, nth?: number): string;
}

export interface CallOptions {
  seed?: Seed;
  /** Replaces the run's `--timeout`. */
  timeout?: Duration;
  /** `updated`, the default, also waits for the method's writes to reach this visit's subscriptions, as Meteor's callbacks do. */
  until?: 'result' | 'updated';
}

export type Credentials =
  | (({ username: string } | { email: string } | { id: string }) & {
      password: string;
      /** The second factor's current code, for an account that has one (`accounts-2fa`). */
      code?: string;
    })
  | { token: string };

export interface NewUser {
  username?: string;
  email?: string;
  password: string;
  [field: string]: unknown;
}

export interface Login {
  id: string;
  token: string;
  tokenExpires?: Date;
}

/** It connects when first used. A visit waits for the calls that it did not await, and fails if they do. */
export interface Ddp {
  /** Calls a method. An error from the server rejects with a `DdpError`. */
  call<Result = Unchecked>(method: string, ...params: unknown[]): Promise<Result>;
  /** `call`, with options. */
  apply<Result = Unchecked>(method: string, params: unknown[], options?: CallOptions): Promise<Result>;
  /** Resolves when the subscription is ready. It can be stopped without being awaited. */
  subscribe(name: string, ...params: unknown[]): Promise<Subscription> & Subscription;
  collection<Doc = Document>(name: string): Collection<Doc>;

  /** After a reconnect, the visit is signed in again by its token. */
  login(credentials: Credentials): Promise<Login>;
  /** `Accounts.createUser`, which also signs in. */
  createUser(user: NewUser): Promise<Login>;
  logout(): Promise<void>;
  readonly userId: string | null;
  /** A password as Meteor's client sends it, for methods such as `changePassword`. */
  digest(password: string): { digest: string; algorithm: 'sha-256' };

  /** A new id, like `Random.id()`. It ignores the run's seed, or a second run would insert the same ids again. */
  id(length?: number): string;
  /** A new `randomSeed`, for one call. */
  seed(): Seed;

  /** Resolves once there is a session. Only needed to time connecting alone, or to hold an idle connection. */
  connect(): Promise<void>;
  /** As closing the page does: subscriptions, documents and the sign-in go. The next use connects anew. */
  disconnect(): Promise<void>;
}

/** A `Meteor.Error` that a method or a publication answered with. */
export class DdpError extends Error {
  override name = 'DdpError';

  constructor(
    message: string,
    /** Its code, such as `404` or `'not-found'`. */
    readonly error: string | number,
    readonly reason: string | undefined,
    readonly details: unknown,
  ) {
    super(message);
  }
}
