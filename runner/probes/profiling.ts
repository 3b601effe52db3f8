// Takes a probe's CPU profiles during a run, and keeps one from light load and one from the peak.
import { mkdir, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { breakDown } from '../analysis/profiles/breakdown.ts';
import { linesWanted } from '../analysis/profiles/json.ts';
import {
  LIGHT,
  NEAR,
  ProfileSchedule,
  type Crowd,
  type ProfileWindow,
} from '../analysis/profiles/windows.ts';
import { messageOf } from '../core/errors.ts';
import type { ProbeEvent, Profile } from '../core/probes.ts';
import { formatDuration, formatMs } from '../core/format.ts';
import type { Profiler } from './kinds/source.ts';

const NOTABLE_STALL_MS = 250;

interface CapturedProfile {
  window: ProfileWindow;
  text: string;
  breakdown: ReturnType<typeof breakDown>;
}

interface ProfileSink {
  emit(event: ProbeEvent): void;
  warn(message: string): void;
}

export class Profiling {
  /** The run's artifacts folder, and what goes before the names of the files. */
  store: { folder: string; prefix: string } | undefined;
  private readonly windows = new ProfileSchedule();
  private readonly kept: Partial<Record<Profile['phase'], CapturedProfile>> = {};
  private first: CapturedProfile | undefined;
  private running: Profiler | undefined;
  private work: Promise<void> = Promise.resolve();
  private second = 0;
  private isOver = false;

  constructor(
    private readonly name: string,
    private readonly sink: ProfileSink,
  ) {}

  /** Call this at the end of each second. `profiler` is absent while the probe is not connected. */
  tick(second: number, crowd: Crowd, profiler: Profiler | undefined): void {
    if (this.isOver) return;
    if (this.running)
      for (let marked = this.second + 1; marked <= second; marked++)
        this.sink.emit({ type: 'profiling', name: this.name, second: marked });
    this.second = second;
    if (this.running && this.running !== profiler) {
      this.running = undefined;
      this.windows.forget();
    }
    if (this.windows.ends(second, crowd)) this.stop();
    if (!profiler || !this.windows.begins(second, crowd)) return;
    this.running = profiler;
    this.queue(async () => {
      const stallMs = await profiler.start();
      if (stallMs < NOTABLE_STALL_MS) return;
      this.sink.warn(
        `stalled its app for ${formatMs(stallMs)} at ${formatDuration((second + 1) * 1000)} to start a profile, and the response times include that. To take none, add ?profile=false`,
      );
    });
  }

  async finish(): Promise<void> {
    // The load ended within the second after the last.
    if (this.running) {
      this.second++;
      this.sink.emit({ type: 'profiling', name: this.name, second: this.second });
    }
    this.isOver = true;
    this.stop();
    await this.work;
    if (!this.kept.peak)
      this.sink.warn('has no profile of the peak: the run ended before it, or the probe was lost');
  }

  private queue(task: () => Promise<void>): void {
    this.work = this.work.then(task).catch((error) => this.sink.warn(`lost a profile: ${messageOf(error)}`));
  }

  private stop(): void {
    const profiler = this.running;
    const window = this.windows.close(this.second);
    this.running = undefined;
    if (!profiler || !window) return;
    this.queue(async () => {
      const profile = await profiler.stop();
      const breakdown = breakDown(profile, await profiler.sourceLines(linesWanted(profile)));
      if (breakdown.durationMs > 0) await this.consider({ window, breakdown, text: JSON.stringify(profile) });
    });
  }

  private async consider(capture: CapturedProfile): Promise<void> {
    const { light, peak } = this.kept;
    if (capture.window.isLight) return this.keep('light', capture);
    // The end of the run may have cut the profile short.
    const isTooShort = capture.breakdown.durationMs < Math.min(1500, peak?.breakdown.durationMs ?? 0);
    if (peak && (isTooShort || capture.window.users < NEAR * peak.window.users)) return;
    // Only now is it known that the first profile was not of the peak.
    this.first ??= capture;
    if (!light && this.first.window.users <= LIGHT * capture.window.users)
      await this.keep('light', this.first);
    await this.keep('peak', capture);
  }

  private async keep(phase: Profile['phase'], capture: CapturedProfile): Promise<void> {
    this.kept[phase] = capture;
    const { fromSecond, toSecond, users } = capture.window;
    const file = await this.save(phase, capture.text).catch((error) => {
      this.sink.warn(`could not save a profile: ${messageOf(error)}`);
      return null;
    });
    const profile = { phase, fromSecond, toSecond, users, file, ...capture.breakdown };
    this.sink.emit({ type: 'profile', name: this.name, profile });
  }

  private async save(phase: Profile['phase'], text: string): Promise<string | null> {
    if (!this.store) return null;
    const { folder, prefix } = this.store;
    const safeName = this.name.replace(/[^\w-]/g, (character) => `~${character.charCodeAt(0).toString(16)}`);
    const file = `${prefix}${safeName}-${phase}.cpuprofile`;
    await mkdir(folder, { recursive: true });
    await writeFile(join(folder, file), text);
    return `${basename(folder)}/${file}`;
  }
}
