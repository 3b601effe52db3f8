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

type Start = Extract<ToWorker, { type: 'start' }>;

export interface PoolReports {
  message(worker: number, message: FromWorker): void;
  lost(worker: number, reason: string): void;
}

interface Member {
  link: PoolLink;
  /** From 1. */
  number: number;
  heardAt: number;
  /** It is to take a lost one's place, and is not ready yet. */
  isJoining: boolean;
  isDone: boolean;
  isGone: boolean;
  killedFor?: string | Promise<string>;
  /** Resolves when it has ended, and any that took its place. */
  gone?: Promise<void>;
}

/** Sends a message that has one answer, before the run begins. */
export function ask<Type extends 'found' | 'ready'>(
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
  readonly gone: Promise<unknown>;
  /** Follows replacements. */
  readonly pids: number[] = [];
  reports: PoolReports | undefined;
  isStopping = false;
  private readonly members: Member[] = [];
  private assign: ((index: number) => ToWorker) | undefined;
  private start: Start | undefined;

  /** `recruit` starts a worker to take a lost one's place. */
  constructor(
    links: PoolLink[],
    private readonly recruit?: () => PoolLink,
  ) {
    this.gone = Promise.all(links.map(async (link, index) => this.enrol(link, index + 1).gone));
  }

  get canReplace(): boolean {
    return this.recruit !== undefined;
  }

  nameOf(worker: number): string {
    const machine = this.members[worker - 1]?.link.machine;
    return machine === undefined ? `Worker ${worker}` : `Machine ${machine}`;
  }

  get isWhole(): boolean {
    return this.members.every(({ isGone }) => !isGone);
  }

  /** Resolves when all have loaded the journeys and started their browsers. */
  async prepare(workerSetup: Omit<WorkerSetup, 'slice'>, shares?: Share[]): Promise<Readiness> {
    const of = this.members.length;
    const assign = (index: number): ToWorker => ({
      type: 'prepare',
      ...workerSetup,
      slice: { index, of, shares },
    });
    this.assign = assign;
    const answers = this.members.map(({ link }, index) => ask(link, assign(index), 'ready'));
    return (await Promise.all(answers))[0] as Readiness;
  }

  /** To be called while the loss is reported. `brief` gives what the new worker is told once it is ready. */
  replace(worker: number, brief: (start: Start) => ToWorker[]): void {
    const { recruit, assign, start } = this;
    if (!recruit || !assign || !start) throw new Error('only a local worker at work can be replaced');
    const member = Object.assign(this.enrol(recruit(), worker), { isJoining: true });
    ask(member.link, assign(worker - 1), 'ready').then(
      () => {
        Object.assign(member, { isJoining: false, heardAt: performance.now() });
        if (!this.isStopping) for (const message of brief(start)) member.link.send(message);
      },
      (error: Error) => this.kill(member, `could not start again: ${error.message}`),
    );
  }

  tell(worker: number, message: ToWorker): void {
    this.members[worker - 1]?.link.send(message);
  }

  tellAll(message: ToWorker): void {
    if (message.type === 'start') this.start = message;
    for (const member of this.members) {
      if (message.type === 'start') member.heardAt = performance.now();
      member.link.send(message);
    }
  }

  /** Kills workers that have said nothing for `limitMs`: their event loop is blocked, and nothing else can end it. */
  killSilent(limitMs: number): void {
    for (const member of this.members) {
      const { link, isGone, isJoining, killedFor, heardAt } = member;
      if (!link.halt || isGone || isJoining || killedFor || performance.now() - heardAt < limitMs) continue;
      member.killedFor = link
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
    this.tellAll({ type: 'stop' });
    const timer = setTimeout(
      () => this.members.forEach((member) => this.kill(member, 'did not stop, and was killed')),
      withinMs,
    );
    for (const member of this.members) member.heardAt = performance.now();
    const watch = setInterval(() => this.killSilent(STOPPING_SILENCE_MS), 1000);
    await this.gone;
    clearTimeout(timer);
    clearInterval(watch);
  }

  private kill(member: Member, reason: string): void {
    member.killedFor ??= reason;
    member.link.kill();
  }

  private enrol(link: PoolLink, number: number): Member {
    const member: Member = { link, number, heardAt: 0, isJoining: false, isDone: false, isGone: false };
    this.members[number - 1] = member;
    if (link.pid !== undefined) this.pids[number - 1] = link.pid;
    member.gone = this.follow(member);
    return member;
  }

  private async follow(member: Member): Promise<void> {
    const { link, number } = member;
    link.onMessage((message) => {
      member.heardAt = performance.now();
      if (member.isJoining && !this.isStopping) return;
      member.isDone ||= message.type === 'done';
      this.reports?.message(number, message);
    });
    const reason = await new Promise<string>((resolve) => link.onClose(resolve));
    member.isGone = true;
    if (member.isDone) return;
    const cause = (await member.killedFor) ?? reason;
    this.reports?.lost(number, cause);
    const successor = this.members[number - 1];
    if (successor !== member) await successor?.gone;
  }
}
