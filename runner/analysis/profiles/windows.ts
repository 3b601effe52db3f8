// A run is profiled in consecutive windows. This says where one ends, and which two are kept.

export interface ProfileWindow {
  fromSecond: number;
  toSecond: number;
  /** The mean number of users. */
  users: number;
}

export interface ProfiledWindow extends ProfileWindow {
  durationMs: number;
  busyMs: number;
}

/** A window lasts a quarter of the time before it, within these limits, so that a long run's profiles have more samples. */
const WINDOW_SECONDS = { least: 10, most: 60 };
const MIN_SECONDS = 2;
/** A light load has at most this share of the peak's users, and the peak at least `NEAR` of the most. */
const LIGHT = 0.5;
const NEAR = 0.9;
/** In its first seconds an app is still compiling, and all its users are on their first page. */
const COLD_SECONDS = 5;

export class ProfileWindows {
  private fromSecond = 0;
  /** The users at the start of each of the open window's seconds. */
  private levels: number[] = [];

  /** Call it at the end of each second. On a steep ramp a window ends early, as the load does not stay light for long. */
  next(second: number, users: number): ProfileWindow | undefined {
    const seconds = second - this.fromSecond + 1;
    const length = Math.min(WINDOW_SECONDS.most, Math.max(WINDOW_SECONDS.least, this.fromSecond / 4));
    const hasDoubled = LIGHT * users > (this.levels.find(Boolean) ?? Infinity);
    const window =
      seconds >= length || (seconds >= MIN_SECONDS && hasDoubled) ? this.close(second) : undefined;
    this.levels.push(users);
    return window;
  }

  close(toSecond: number): ProfileWindow {
    const { fromSecond, levels } = this;
    this.fromSecond = toSecond + 1;
    this.levels = [];
    const users = levels.reduce((a, b) => a + b, 0) / Math.max(1, levels.length);
    return { fromSecond, toSecond, users: Math.round(10 * users) / 10 };
  }
}

/** Whether `next` shows the peak better than `peak`: it has more users, or about as many and a busier app. */
export function isBetterPeak(next: ProfiledWindow, peak: ProfiledWindow): boolean {
  // The end of the run may have cut the window short.
  if (next.durationMs < Math.min(1500, peak.durationMs) || next.users < NEAR * peak.users) return false;
  const busy = ({ busyMs, durationMs }: ProfiledWindow): number => busyMs / durationMs;
  if (busy(next) < LIGHT * busy(peak)) return LIGHT * next.users > peak.users;
  const isWarmer = peak.fromSecond < COLD_SECONDS && next.durationMs >= LIGHT * peak.durationMs;
  return isWarmer || NEAR * next.users > peak.users || NEAR * busy(next) > busy(peak);
}

/** Of some earlier windows, the light one: that nearest to a fifth of the peak's users. */
export function lightAmong<Window extends ProfileWindow>(
  earlier: Window[],
  peak: ProfileWindow,
): Window | undefined {
  const distance = ({ users }: ProfileWindow): number => Math.abs(Math.log((5 * users) / peak.users));
  return earlier
    .filter(({ users }) => users > 0 && users <= LIGHT * peak.users)
    .sort((a, b) => distance(a) - distance(b))[0];
}
