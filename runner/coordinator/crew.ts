import { UsageError } from '../model/errors.ts';
import type { Assignment, FromWorker, Readiness, ToWorker } from '../model/messages.ts';
import type { WorkerLink } from './local-worker.ts';
import type { Share } from '../model/machines.ts';

const PREPARE_MS = 120_000;
/** How long a worker gets to wind down once it was told to stop, and how long it may be silent meanwhile. */
const STOP_MS = 60_000;
const STOPPING_SILENCE_MS = 8000;

/** A worker process, or a whole machine that acts as one. A machine has a name, and notices its own silence. */
export type CrewLink = Omit<WorkerLink, 'pid'> & { pid?: number; machine?: string };

export interface CrewReports {
  message(worker: number, message: FromWorker): void;
  lost(worker: number, reason: string): void;
}

interface Member {
  link: CrewLink;
  /** From 1. */
  number: number;
  heardAt: number;
  isDone: boolean;
  isGone: boolean;
  killedFor?: string;
}

/** Sends a message that has one answer, before the run begins. */
export function ask<Type extends 'found' | 'ready'>(
  link: CrewLink,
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
export class Crew {
  /** Resolves when every worker process has ended. */
  readonly gone: Promise<unknown>;
  reports: CrewReports | undefined;
  private readonly members: Member[];

  constructor(links: CrewLink[]) {
    this.members = links.map((link, index) => ({
      link,
      number: index + 1,
      heardAt: 0,
      isDone: false,
      isGone: false,
    }));
    this.gone = Promise.all(this.members.map((member) => this.follow(member)));
  }

  get pids(): number[] {
    return this.members.flatMap(({ link }) => link.pid ?? []);
  }

  nameOf(worker: number): string {
    const machine = this.members[worker - 1]?.link.machine;
    return machine === undefined ? `Worker ${worker}` : `Machine ${machine}`;
  }

  get isWhole(): boolean {
    return this.members.every(({ isGone }) => !isGone);
  }

  /** Resolves when all have loaded the journeys and started their browsers. */
  async prepare(assignment: Omit<Assignment, 'slice'>, shares?: Share[]): Promise<Readiness> {
    const answers = this.members.map(({ link }, index) =>
      ask(
        link,
        { type: 'prepare', ...assignment, slice: { index, of: this.members.length, shares } },
        'ready',
      ),
    );
    return (await Promise.all(answers))[0] as Readiness;
  }

  tell(worker: number, message: ToWorker): void {
    this.members[worker - 1]?.link.send(message);
  }

  tellAll(message: ToWorker): void {
    for (const member of this.members) {
      if (message.type === 'start') member.heardAt = performance.now();
      member.link.send(message);
    }
  }

  /** Kills workers that have said nothing for `limitMs`: their event loop is blocked, and nothing else can end it. */
  killSilent(limitMs: number): void {
    for (const member of this.members) {
      if (member.isGone || member.link.machine !== undefined || performance.now() - member.heardAt < limitMs)
        continue;
      this.kill(
        member,
        `did not answer for ${Math.round(limitMs / 1000)} s and was killed; does the journey loop without awaiting?`,
      );
    }
  }

  /** Cuts all visits off, and resolves when the workers have ended, of their own accord or not. */
  async stop(withinMs = STOP_MS): Promise<void> {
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

  private follow(member: Member): Promise<void> {
    const { link, number } = member;
    link.onMessage((message) => {
      member.heardAt = performance.now();
      member.isDone ||= message.type === 'done';
      this.reports?.message(number, message);
    });
    return new Promise((resolve) =>
      link.onClose((reason) => {
        member.isGone = true;
        if (!member.isDone) this.reports?.lost(number, member.killedFor ?? reason);
        resolve();
      }),
    );
  }
}
