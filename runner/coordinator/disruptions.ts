// The coordinator's side of disruptions: it logs each, runs the commands, and takes new ones from the dashboard.
// Workers carry out the planned ones by their own clocks, so that no broker delays them.
import { setMaxListeners } from 'node:events';
import { sleep } from '../core/clock.ts';
import { MAX_DISRUPTIONS, titleOfDisruption, type Disruption } from '../core/disruptions.ts';
import type { RunEvent } from '../core/events.ts';
import { formatDuration } from '../core/format.ts';
import type { Job, ShellCommand } from '../core/job.ts';
import type { ToWorker } from '../core/messages.ts';
import { publicUrl } from '../storage/record.ts';
import { answers } from './app.ts';
import { runShell } from './shell.ts';

const ASK_MS = 200;
/** A command may return before the app goes down, so the app must have answered for this long since. */
const STEADY_MS = 3000;
/** How long after the load's end a command may still run. */
const LAST_MS = 60_000;

export interface DisruptedRun {
  elapsedMs(): number;
  hasEnded(): boolean;
  broadcast(message: ToWorker): void;
  emit(events: RunEvent[]): void;
  /** Takes secrets out of a text. */
  scrub(text: string): string;
}

export class Disruptions {
  private readonly planned: Disruption[];
  private count: number;
  private wasStopped = false;
  private readonly loadEnded = new AbortController();
  private readonly givenUp = new AbortController();
  private running: Promise<void>[] = [];

  constructor(
    private readonly job: Pick<Job, 'plan' | 'commands'>,
    private readonly run: DisruptedRun,
  ) {
    this.planned = job.plan.disruptions ?? [];
    this.count = this.planned.length;
    setMaxListeners(0, this.loadEnded.signal, this.givenUp.signal);
  }

  start(): void {
    this.running = this.planned.map((disruption, index) => this.carryOut(disruption, index));
  }

  /** Why no further disruption can be added, if none can. */
  whyNot(): string | undefined {
    return this.count >= MAX_DISRUPTIONS ? `A run takes at most ${MAX_DISRUPTIONS} disruptions.` : undefined;
  }

  /** Carries out a disruption from the dashboard. */
  add(disruption: Disruption): void {
    const index = this.count++;
    this.log(disruption, index);
    this.run.broadcast({ type: 'disrupt', order: { index, begin: disruption } });
  }

  /** Call it when the load has ended. It waits for commands that still run, unless `signal` aborts. */
  async finish(signal: AbortSignal): Promise<void> {
    this.loadEnded.abort();
    const done = new AbortController();
    void sleep(LAST_MS, AbortSignal.any([signal, done.signal])).then(() => {
      this.wasStopped = signal.aborted;
      this.abort();
    });
    await Promise.all(this.running).finally(() => done.abort());
  }

  /** Ends the commands that still run. */
  abort(): void {
    this.loadEnded.abort();
    this.givenUp.abort();
  }

  private get second(): number {
    return Math.max(0, Math.floor(this.run.elapsedMs() / 1000));
  }

  private log(disruption: Disruption, index: number): void {
    this.run.emit([{ type: 'disruption', second: Math.floor(disruption.atMs / 1000), index, disruption }]);
  }

  private async carryOut(disruption: Disruption, index: number): Promise<void> {
    const { signal } = this.loadEnded;
    await sleep(disruption.atMs - this.run.elapsedMs(), signal);
    if (signal.aborted || this.run.hasEnded()) return;
    this.log(disruption, index);
    const command = this.job.commands[index];
    if (command) await this.runCommand(command, disruption, index);
  }

  private async runCommand(command: ShellCommand, { kind, atMs }: Disruption, index: number): Promise<void> {
    const { run, givenUp } = this;
    let endedMs = Infinity;
    const watching = this.watchApp(index, () => endedMs);
    await runShell(command, givenUp.signal).catch((error: Error) => {
      if (this.wasStopped) return;
      const what = givenUp.signal.aborted
        ? `was still running after the load, and was ended. It gets ${formatDuration(LAST_MS)} for that, and must start a server in the background`
        : run.scrub(error.message).replace(/\.$/, '');
      const title = titleOfDisruption({ kind, second: Math.floor(atMs / 1000) });
      run.emit([{ type: 'shortfall', message: `The ${title} ${what}.` }]);
    });
    endedMs = run.elapsedMs();
    await watching;
  }

  /** Asks the app until it has answered steadily since the command's end. The end of the load cuts that wait short. */
  private async watchApp(index: number, endedMs: () => number): Promise<void> {
    const { run, loadEnded } = this;
    let upSinceMs: number | undefined = 0;
    for (let isLast = false; !isLast;) {
      await sleep(ASK_MS);
      isLast = loadEnded.signal.aborted && endedMs() < Infinity;
      const isUp = await answers(publicUrl(this.job.plan.url));
      upSinceMs = isUp ? (upSinceMs ?? Math.round(run.elapsedMs())) : undefined;
      if (upSinceMs === undefined) continue;
      if (!isLast && run.elapsedMs() < Math.max(upSinceMs, endedMs()) + STEADY_MS) continue;
      run.emit([{ type: 'disruption-over', second: this.second, index, downUntilMs: upSinceMs || null }]);
      run.broadcast({ type: 'disrupt', order: { index } });
      return;
    }
  }
}
