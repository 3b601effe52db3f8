// What the probes said in a run, and its summary.
import { profileDifference } from './profile-difference.ts';
import type {
  ProbeEvent,
  ProbeSummary,
  Profile,
  ProfileSummary,
  ProfileView,
  SampleEvent,
} from '../core/probes.ts';
import type { Fold } from './fold.ts';
import { figuresOf } from './probe-figures.ts';
import { getOrCreate } from '../core/maps.ts';
import { memoryPerSession } from './session-memory.ts';

/** From less of the run's work than this, the cost of a visit would be a guess. */
const MIN_WORK_SAMPLED = 0.5;

const SUMMARY_FUNCTIONS = 50;

export class ProbeLog {
  private readonly byProbe = new Map<string, SampleEvent[]>();
  private readonly views = new Map<string, ProfileView>();
  private readonly profiled = new Map<string, number[]>();

  add(event: ProbeEvent): void {
    switch (event.type) {
      case 'probe':
        getOrCreate(this.byProbe, event.name, () => []).push(event);
        return;
      case 'profiling':
        getOrCreate(this.profiled, event.name, () => []).push(event.second);
        return;
      case 'profile': {
        const view: ProfileView = {
          ...this.views.get(event.name),
          probe: event.name,
          [event.profile.phase]: event.profile,
        };
        if (view.light && view.peak) view.difference = profileDifference(view.light, view.peak);
        this.views.set(event.name, view);
      }
    }
  }

  /** Oldest first. */
  samples(probe: string, fromSecond = 0): SampleEvent[] {
    return (this.byProbe.get(probe) ?? []).filter(({ second }) => second >= fromSecond);
  }

  /** A view is replaced when it changes, never altered. */
  profileViews(): ProfileView[] {
    return [...this.views.values()];
  }

  /** The seconds in which one probe, or any, was being profiled. */
  profiledSeconds(probe?: string): number[] {
    const lists = probe === undefined ? [...this.profiled.values()] : [this.profiled.get(probe) ?? []];
    return [...new Set(lists.flat())].sort((a, b) => a - b);
  }
}

/** The share of the run's steps and visits that ended in a second which these samples cover. */
function workSampled(fold: Fold, samples: SampleEvent[]): number {
  const covered = new Set<number>();
  for (const { second, overMs } of samples)
    for (let back = 0; back < Math.max(1, Math.round(overMs / 1000)); back++) covered.add(second - back);
  // The last second may be too short for a sample, or its sample still to come.
  const last = Math.ceil(fold.elapsedMs / 1000) - 1;
  let all = 0;
  let sampled = 0;
  for (const [second, { stepsEnded, visits }] of fold.timeline.moments.entries()) {
    const work = second < fold.firstSecond ? 0 : stepsEnded + visits.passed + visits.failed;
    all += work;
    if (covered.has(second) || (second >= last && covered.has(last - 1))) sampled += work;
  }
  return all === 0 ? 1 : sampled / all;
}

function withoutTree(profile: Profile): ProfileSummary {
  const { phase, fromSecond, toSecond, users, file, durationMs, busyMs, owners, functions } = profile;
  return {
    phase,
    fromSecond,
    toSecond,
    users,
    file,
    durationMs,
    busyMs,
    owners,
    functions: functions.slice(0, SUMMARY_FUNCTIONS),
  };
}

function profilesOf(log: ProbeLog, name: string): Pick<ProbeSummary, 'profiles'> {
  const { light, peak, difference } = log.profileViews().find(({ probe }) => probe === name) ?? {};
  const seconds = log.profiledSeconds(name);
  if (!light && !peak && seconds.length === 0) return {};
  return {
    profiles: {
      ...(light && { light: withoutTree(light) }),
      ...(peak && { peak: withoutTree(peak) }),
      ...(difference && { difference }),
      seconds,
    },
  };
}

/** `served` is the number of visits that ended after the warm-up. */
export function probeSummary(fold: Fold, name: string, served: number): ProbeSummary {
  const samples = fold.probes.samples(name, fold.firstSecond);
  const withCpu = samples.filter(({ cpuMs }) => cpuMs !== undefined);
  const cpuMs = withCpu.reduce((sum, sample) => sum + (sample.cpuMs ?? 0), 0);
  const share = workSampled(fold, withCpu);
  const isKnown = withCpu.length > 0 && served > 0 && share >= MIN_WORK_SAMPLED;
  const sampledMs = samples.reduce((sum, { overMs }) => sum + overMs, 0);
  const perSession = memoryPerSession(fold, name);
  const { cpu, memory, ...figures } = figuresOf(samples);
  return {
    cpu,
    cpuMsPerVisit: isKnown ? Math.round((1000 * cpuMs) / (served * share)) / 1000 : null,
    memory: perSession === undefined ? memory : { ...memory, perSession },
    coverage: Math.min(
      1,
      Math.round((100 * sampledMs) / Math.max(1, fold.elapsedMs - 1000 * fold.firstSecond)) / 100,
    ),
    ...figures,
    ...profilesOf(fold.probes, name),
  };
}
