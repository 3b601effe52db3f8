// Takes a probe's CPU profiles during a run, and keeps one from light load and one from the peak.
import { mkdir, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { breakDown } from '../analysis/profiles/breakdown.ts';
import type { CpuProfile } from '../analysis/profiles/cpu-profile.ts';
import { linesWanted } from '../analysis/profiles/json.ts';
import {
  isBetterPeak,
  lightAmong,
  ProfileWindows,
  type ProfiledWindow,
  type ProfileWindow,
} from '../analysis/profiles/windows.ts';
import { messageOf } from '../core/errors.ts';
import type { ProbeEvent, Profile } from '../core/probes.ts';
import type { Profiler } from './kinds/source.ts';
import { withOrigins } from './source-maps.ts';

/** A former peak stays a candidate for the light profile if it has this many times the users of the one before. */
const CANDIDATE_STEP = 1.5;

interface Capture extends ProfiledWindow {
  profile: CpuProfile;
  breakdown: ReturnType<typeof breakDown>;
}

interface ProfileSink {
  emit(event: ProbeEvent): void;
  warn(message: string): void;
}

export class Profiling {
  /** The run's artifacts folder, and what goes before the names of the files. */
  store: { folder: string; prefix: string } | undefined;
  private readonly windows = new ProfileWindows();
  private readonly kept = new Map<Profile['phase'], Capture>();
  private readonly candidates: Capture[] = [];
  private profiler: Profiler | undefined;
  private work: Promise<void> = Promise.resolve();
  private second = -1;

  constructor(
    private readonly name: string,
    private readonly sink: ProfileSink,
  ) {}

  /** Starting may stall the app, so call this only before the load. */
  async begin(profiler: Profiler | undefined): Promise<void> {
    try {
      await profiler?.start();
      this.profiler = profiler;
    } catch (error) {
      this.sink.warn(`takes no profile: ${messageOf(error)}`);
    }
  }

  /** Call this when the probe's connection is lost. */
  lose(): void {
    this.profiler = undefined;
  }

  /** Call this at the end of each second. */
  tick(second: number, users: number): void {
    this.second = second;
    const window = this.windows.next(second, users);
    if (window) this.capture(window);
  }

  async finish(): Promise<void> {
    const { profiler } = this;
    // The load ended within the second after the last.
    this.capture(this.windows.close(this.second + 1), true);
    this.profiler = undefined;
    // Reading its sources holds the app up, so that waits until now.
    this.queue(async () => {
      const { sources } = profiler ?? {};
      for (const [phase, capture] of this.kept) {
        const { profile, fromSecond, toSecond } = capture;
        for (let second = fromSecond; second <= toSecond; second++)
          this.sink.emit({ type: 'profiling', name: this.name, second });
        if (!sources) continue;
        const lines = await sources.lines(linesWanted(profile));
        const mapped = await withOrigins(profile, (url) => sources.map(url));
        await this.report(phase, { ...capture, breakdown: breakDown(mapped, lines) });
      }
    });
    await this.work;
  }

  private queue(task: () => Promise<void>): void {
    this.work = this.work.then(task).catch((error) => this.sink.warn(`lost a profile: ${messageOf(error)}`));
  }

  private capture(window: ProfileWindow, isLast = false): void {
    const { profiler } = this;
    if (!profiler) return;
    this.queue(async () => {
      const profile = await profiler.take(isLast);
      const breakdown = breakDown(profile);
      const { durationMs, busyMs } = breakdown;
      if (durationMs > 0) await this.consider({ ...window, durationMs, busyMs, profile, breakdown });
    });
  }

  private async consider(capture: Capture): Promise<void> {
    const peak = this.kept.get('peak');
    if (peak && !isBetterPeak(capture, peak)) return;
    if (capture.users >= CANDIDATE_STEP * (this.candidates.at(-1)?.users ?? 0)) this.candidates.push(capture);
    const light = lightAmong(this.candidates, capture);
    if (light && light !== this.kept.get('light')) await this.keep('light', light);
    await this.keep('peak', capture);
  }

  private async keep(phase: Profile['phase'], capture: Capture): Promise<void> {
    this.kept.set(phase, capture);
    await this.report(phase, capture);
  }

  private async report(phase: Profile['phase'], capture: Capture): Promise<void> {
    const { fromSecond, toSecond, users, breakdown } = capture;
    const file = await this.save(phase, capture.profile).catch((error) => {
      this.sink.warn(`could not save a profile: ${messageOf(error)}`);
      return null;
    });
    const profile = { phase, fromSecond, toSecond, users, file, ...breakdown };
    this.sink.emit({ type: 'profile', name: this.name, profile });
  }

  private async save(phase: Profile['phase'], profile: CpuProfile): Promise<string | null> {
    if (!this.store) return null;
    const { folder, prefix } = this.store;
    const safeName = this.name.replace(/[^\w-]/g, (character) => `~${character.charCodeAt(0).toString(16)}`);
    const file = `${prefix}${safeName}-${phase}.cpuprofile`;
    await mkdir(folder, { recursive: true });
    await writeFile(join(folder, file), JSON.stringify(profile));
    return `${basename(folder)}/${file}`;
  }
}
