// When to profile. Each start stalls the app a little, so there are as few as will find the peak.

export interface Crowd {
  users: number;
  /** The most that the plan will reach, if it says. */
  plannedUsers?: number | null;
}

export interface ProfileWindow {
  fromSecond: number;
  toSecond: number;
  /** The mean number of users. */
  users: number;
  /** The plan says that the load will get much heavier. */
  isLight: boolean;
}

const WINDOW_SECONDS = 5;
/** A light load has at most this share of the peak's users, and the peak at least `NEAR` of the most. */
export const LIGHT = 0.5;
export const NEAR = 0.9;
/** In its first seconds an app is still compiling, and all its users are on their first page. */
const COLD_SECONDS = 5;
const WARM_SECOND = 15;

export class ProfileSchedule {
  private open: { fromSecond: number; levels: number[]; isLight: boolean } | undefined;
  private most = { users: 0, second: 0 };
  /** The most users that any window has seen. */
  private profiled = 0;
  private hasPeak = false;
  private isCold = false;

  /** Whether the profiler should now start. Call it at the end of each second. */
  begins(second: number, { users, plannedUsers }: Crowd): boolean {
    if (users > this.most.users) this.most = { users, second };
    if (this.open || users === 0 || !this.isDue(second, users, plannedUsers)) return false;
    const isLight = this.profiled === 0 && users <= LIGHT * (plannedUsers ?? 0);
    this.open = { fromSecond: second + 1, levels: [users], isLight };
    this.isCold = !isLight && second < COLD_SECONDS;
    return true;
  }

  /** Whether the open window is over. Call it at the end of each second, before `begins`. */
  ends(second: number, { users, plannedUsers }: Crowd): boolean {
    if (!this.open) return false;
    const { fromSecond, levels, isLight } = this.open;
    levels.push(users);
    const seconds = second - fromSecond + 1;
    // On a steep ramp the load does not stay light for a whole window.
    const isHeavier = users > (seconds > 1 ? LIGHT / 2 : LIGHT) * (plannedUsers ?? 0);
    return seconds >= WINDOW_SECONDS || (isLight && isHeavier);
  }

  close(second: number): ProfileWindow | undefined {
    if (!this.open) return undefined;
    const { fromSecond, levels, isLight } = this.open;
    this.open = undefined;
    this.hasPeak ||= !isLight;
    // A jump to the peak ends a light window, and the peak is then still to be profiled.
    this.profiled = Math.max(this.profiled, ...(isLight ? levels.slice(0, 1) : levels));
    const users = Math.round((10 * levels.reduce((a, b) => a + b)) / levels.length) / 10;
    return { fromSecond, toSecond: Math.max(fromSecond, second), users, isLight };
  }

  /** Drops the open window, when its profile could not be taken. */
  forget(): void {
    this.open = undefined;
  }

  private isDue(second: number, users: number, planned: number | null | undefined): boolean {
    const { profiled, most } = this;
    if (this.isCold && second >= WARM_SECOND && users >= NEAR * profiled) return true;
    // A load may level off below its plan, or be steered past it.
    const hasLevelled = users >= NEAR * most.users && second - most.second >= (planned ? 15 : 3);
    if (hasLevelled && (users > 1.25 * profiled || !this.hasPeak)) return true;
    if (!planned) return users > 1.5 * profiled;
    // At any moment some users are between two visits.
    const nearPlan = Math.max(1, Math.floor(NEAR * planned));
    if (users >= nearPlan && users > LIGHT * planned)
      return profiled < nearPlan || profiled <= LIGHT * planned;
    return profiled === 0 && users >= planned / 10 && users <= LIGHT * planned;
  }
}
