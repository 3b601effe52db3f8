import type { StorageState } from '../pages/session-storage.ts';
import type { BrowserProfile } from './profile.ts';
import { HUNG_SECONDS, getsNoAnswer } from '../pages/hangs.ts';

/** A spare is made a little after one is taken, so that it does not compete with that visit's first page load. */
const REFILL_MS = 400;
const SPARES = 2;
/** Profiles of people who have left, kept for arrivals who come back. Each holds its cache in memory. */
const MAX_PARKED = 20;

/** The profiles that no visit is using: fresh ones made ahead, and used ones whose owners will come back. */
export class ProfilePool {
  private readonly spares: Promise<BrowserProfile | undefined>[][];
  private readonly parked = new Map<string, BrowserProfile[]>();
  private isClosed = false;

  constructor(
    presetCount: number,
    private readonly create: (presetId: number, state?: StorageState) => Promise<BrowserProfile>,
  ) {
    this.spares = Array.from({ length: presetCount }, () => []);
  }

  /** Rejects if the preset's options make no context. */
  async prepare(presetId: number, count: number): Promise<void> {
    const made = Array.from({ length: count }, () => this.create(presetId));
    this.spares[presetId]?.push(...made.map((profile) => profile.catch(() => undefined)));
    await Promise.all(made);
  }

  /** A spare if there is a sound one, and otherwise a new profile. One with a login's `state` is always new. */
  async fresh(presetId: number, state: StorageState | undefined): Promise<BrowserProfile> {
    if (state) return this.create(presetId, state);
    const spares = this.spares[presetId] ?? [];
    const taken = spares.shift();
    setTimeout(() => {
      if (!this.isClosed && spares.length < SPARES) spares.push(this.create(presetId).catch(() => undefined));
    }, REFILL_MS).unref();
    // A page whose process dies while it is being opened may never come.
    const spare = taken && !(await getsNoAnswer(taken, HUNG_SECONDS)) ? await taken : undefined;
    if (spare?.isUsable && !spare.page.isClosed()) return spare;
    taken?.then((unfit) => unfit?.context.close()).catch(() => undefined);
    return this.create(presetId);
  }

  /** The profile that `owner` parked last, with a new page. */
  async used(owner: string): Promise<BrowserProfile | undefined> {
    const profile = this.parked.get(owner)?.pop();
    if (!profile?.isUsable) return undefined;
    await profile.openPage();
    return profile;
  }

  /** Keeps the profile for its owner's next visit. */
  async park(owner: string, profile: BrowserProfile): Promise<void> {
    if (!profile.isUsable) return profile.context.close();
    await profile.tidy();
    const parked = this.parked.get(owner) ?? [];
    this.parked.set(owner, parked);
    if (parked.push(profile) > MAX_PARKED) await parked.shift()?.context.close();
  }

  close(): void {
    this.isClosed = true;
  }
}
