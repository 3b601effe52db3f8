import { UsageError } from '../core/errors.ts';
import type { WorkerSetup, FromWorker, Readiness, ToWorker } from '../core/messages.ts';
import type { WorkerLink } from './local-worker.ts';
import type { Share } from '../core/machines.ts';

const PREPARE_MS = 120_000;
/** How long a worker gets to wind down once it was told to stop, and how long it may be silent meanwhile. */
const STOP_MS = 60_000;
const STOPPING_SILENCE_MS = 8000;

/** A worker process, or a whole machine that acts as one. A machine has a name, and notices its own silence. */
export type PoolLink = Omit<WorkerLink, 'pid' | 'halt'> &
  Partial<Pick<WorkerLink, 'pid' | 'halt'>> & { machine?: string };

type StartMessage = Extract<ToWorker, { type: 'start' }>;

export interface PoolReports {
  message(worker: number, message: FromWorker): void;
  lost(worker: number, reason: string): void;
}

interface PoolWorker {
  link: PoolLink;
  /** The worker's number, counted from 1. */
  number: number;
  lastMessageAt: number;
  /** It replaces a lost worker, and is not ready yet. */
  isJoining: boolean;
  isDone: boolean;
  hasExited: boolean;
  killedFor?: string | Promise<string>;
  /** Resolves when this worker and any replacement of it have ended. */
  exited?: Promise<void>;
}

/** Sends a message that has one answer, before the run begins. */
export function ask<Type extends 'set-ups' | 'found' | 'ready'>(
  link: PoolLink,
  question: ToWorker,
  type: Type,
): Promise<Extract<FromWorker, { type: Type }>> {
  return new Promise((resolve, reject) => {
    const hint = 'a journey file must load without exiting or blocking; "busload doctor" checks the browser';
    setTimeout(
      () => reject(new UsageError(`a worker was not ready after ${PREPARE_MS / 1000} s`, hint)),
      PREPARE_MS,
    ).unref();
    link.onClose((reason) => reject(new UsageError(`a worker ${reason} before the run began`, hint)));
    link.onMessage((message) => {
      if (message.type === type) resolve(message as Extract<FromWorker, { type: Type }>);
      else if (message.type === 'refused') reject(new UsageError(message.message, message.hint));
      else if (message.type === 'fault')
        reject(Object.assign(new Error('a worker failed'), { stack: message.stack }));
    });
    link.send(question);
  });
}

/** The workers of one run, from their start to their exit. */
export class WorkerPool {
  /** Resolves when every worker process has ended. */
  readonly exited: Promise<unknown>;
  /** Updated in place when a worker is replaced. */
  readonly pids: number[] = [];
  reports: PoolReports | undefined;
  isStopping = false;
  private readonly workers: PoolWorker[] = [];
  private prepareMessage: ((index: number) => ToWorker) | undefined;
  private start: StartMessage | undefined;

  /** `forkReplacement` starts a worker in place of a lost one. Without it, none is replaced. */
  constructor(
    links: PoolLink[],
    private readonly forkReplacement?: () => PoolLink,
  ) {
    this.exited = Promise.all(links.map(async (link, index) => this.add(link, index + 1).exited));
  }

  get canReplace(): boolean {
    return this.forkReplacement !== undefined;
  }

  nameOf(worker: number): string {
    const machine = this.workers[worker - 1]?.link.machine;
    return machine === undefined ? `Worker ${worker}` : `Machine ${machine}`;
  }

  get isWhole(): boolean {
    return this.workers.every(({ hasExited }) => !hasExited);
  }

  /** Resolves when all have loaded the journeys and started their browsers. */
  async prepare(workerSetup: Omit<WorkerSetup, 'slice'>, shares?: Share[]): Promise<Readiness> {
    const of = this.workers.length;
    const prepareMessage = (index: number): ToWorker => ({
      type: 'prepare',
      ...workerSetup,
      slice: { index, of, shares },
    });
    this.prepareMessage = prepareMessage;
    const answers = this.workers.map(({ link }, index) => ask(link, prepareMessage(index), 'ready'));
    return (await Promise.all(answers))[0] as Readiness;
  }

  /** Call this from `reports.lost`. `firstMessages` gives what the new worker is sent once it is ready. */
  replace(worker: number, firstMessages: (start: StartMessage) => ToWorker[]): void {
    const { forkReplacement, prepareMessage, start } = this;
    if (!forkReplacement || !prepareMessage || !start)
      throw new Error('only a local worker at work can be replaced');
    const poolWorker = this.add(forkReplacement(), worker);
    poolWorker.isJoining = true;
    ask(poolWorker.link, prepareMessage(worker - 1), 'ready').then(
      () => {
        poolWorker.isJoining = false;
        poolWorker.lastMessageAt = performance.now();
        if (!this.isStopping) for (const message of firstMessages(start)) poolWorker.link.send(message);
      },
      (error: Error) => this.kill(poolWorker, `could not start again: ${error.message}`),
    );
  }

  send(worker: number, message: ToWorker): void {
    this.workers[worker - 1]?.link.send(message);
  }

  broadcast(message: ToWorker): void {
    if (message.type === 'start') this.start = message;
    for (const poolWorker of this.workers) {
      if (message.type === 'start') poolWorker.lastMessageAt = performance.now();
      poolWorker.link.send(message);
    }
  }

  /** Kills workers that have sent nothing for `limitMs`: their event loop is blocked, and nothing else can end it. */
  killSilent(limitMs: number): void {
    for (const poolWorker of this.workers) {
      const { link, hasExited, isJoining, killedFor, lastMessageAt } = poolWorker;
      if (!link.halt || hasExited || isJoining || killedFor || performance.now() - lastMessageAt < limitMs)
        continue;
      poolWorker.killedFor = link
        .halt()
        .then(
          (location) =>
            `did not answer for ${Math.round(limitMs / 1000)} s and was ended${location ? ` at ${location}` : ''}; does the journey loop without awaiting?`,
        );
    }
  }

  /** Cuts all visits off, and resolves when the workers have ended, of their own accord or not. */
  async stop(withinMs = STOP_MS): Promise<void> {
    this.isStopping = true;
    this.broadcast({ type: 'stop' });
    const timer = setTimeout(
      () => this.workers.forEach((poolWorker) => this.kill(poolWorker, 'did not stop, and was killed')),
      withinMs,
    );
    for (const poolWorker of this.workers) poolWorker.lastMessageAt = performance.now();
    const watch = setInterval(() => this.killSilent(STOPPING_SILENCE_MS), 1000);
    await this.exited;
    clearTimeout(timer);
    clearInterval(watch);
  }

  private kill(poolWorker: PoolWorker, reason: string): void {
    poolWorker.killedFor ??= reason;
    poolWorker.link.kill();
  }

  private add(link: PoolLink, number: number): PoolWorker {
    const poolWorker: PoolWorker = {
      link,
      number,
      lastMessageAt: 0,
      isJoining: false,
      isDone: false,
      hasExited: false,
    };
    this.workers[number - 1] = poolWorker;
    if (link.pid !== undefined) this.pids[number - 1] = link.pid;
    poolWorker.exited = this.listenUntilExit(poolWorker);
    return poolWorker;
  }

  private async listenUntilExit(poolWorker: PoolWorker): Promise<void> {
    const { link, number } = poolWorker;
    link.onMessage((message) => {
      poolWorker.lastMessageAt = performance.now();
      if (poolWorker.isJoining && !this.isStopping) return;
      poolWorker.isDone ||= message.type === 'done';
      this.reports?.message(number, message);
    });
    const reason = await new Promise<string>((resolve) => link.onClose(resolve));
    poolWorker.hasExited = true;
    if (poolWorker.isDone) return;
    const cause = (await poolWorker.killedFor) ?? reason;
    this.reports?.lost(number, cause);
    const successor = this.workers[number - 1];
    if (successor !== poolWorker) await successor?.exited;
  }
}
