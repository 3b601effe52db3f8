// Whether the generator, and not the app, set the pace. docs/reference/results.md has an outline of the rules.
import type { Fold } from '../metrics/fold.ts';
import { usage } from '../metrics/measurements.ts';
import { finishedVisits } from '../metrics/tables.ts';
import type { Moment } from '../metrics/timeline.ts';
import type { GeneratorSummary } from '../core/summary.ts';

/** With the cores this busy, delays this long come from waiting for one. With cores to spare they are the app's. */
const BUSY = 0.9;
// An answer passes through some ten threads on its way, and each waits about as long as a call to a page does.
const CROWDED_PAGE_MS = 10;
const CROWDED_LOOP_MS = 25;
/** Delays beyond these two are the generator's fault however idle the cores are. */
const BLOCKED_LOOP_MS = 100;
const LATE_START_MS = 1000;
/** A protocol user's times are a few ms. These count only delays that were over a fifth of their call's time. */
const HELD_ANSWER_MS = { p50: 5, p95: 50 };
const MIN_FREE_MEMORY = 150e6;

/** A spell of saturated seconds is bridged over one calm second, and counts from this length on. */
const SPELL_SECONDS = 3;
const START_UP_SPELL_SECONDS = 6;
/** Short spikes reach the percentiles too when they keep coming: from this many saturated seconds on, all count. */
const SCATTERED_SECONDS = 10;
/** If more than this share of the steps ended in saturated seconds, the p95 may be one of them. */
export const DISTORTED_SHARE = 0.05;
/** The share of the cores that a generator can fill before its pages queue. */
const USABLE = 0.7;

export function isSaturated({ machine, delays }: Pick<Moment, 'machine' | 'delays'>): boolean {
  if (machine?.saturated !== undefined) return machine.saturated;
  const delay = delays.worst.bind(delays);
  if (delay('answer') > HELD_ANSWER_MS.p50 || delay('answer', 95) > HELD_ANSWER_MS.p95) return true;
  if (delay('loop') > BLOCKED_LOOP_MS || delay('start') > LATE_START_MS) return true;
  if (!machine) return false;
  if (machine.freeMemory < MIN_FREE_MEMORY) return true;
  return machine.busy >= BUSY && (delay('page') > CROWDED_PAGE_MS || delay('loop') > CROWDED_LOOP_MS);
}

function secondsThatCount(moments: Moment[]): Set<number> {
  const spells: number[][] = [];
  moments.forEach((moment, second) => {
    if (!isSaturated(moment)) return;
    const spell = spells.at(-1);
    if (spell && second - (spell.at(-1) ?? 0) <= 2) spell.push(second);
    else spells.push([second]);
  });
  const lasts = (spell: number[]): boolean =>
    spell.length >= ((spell[0] ?? 0) <= 1 ? START_UP_SPELL_SECONDS : SPELL_SECONDS);
  const areMany = spells.flat().length >= SCATTERED_SECONDS;
  return new Set(spells.filter((spell) => areMany || lasts(spell)).flat());
}

function isDistorted({ timeline: { moments }, firstSecond }: Fold): boolean {
  const counted = secondsThatCount(moments);
  const share = (weight: (moment: Moment) => number): number => {
    let all = 0;
    let affected = 0;
    moments.forEach((moment, second) => {
      if (second < firstSecond) return;
      all += weight(moment);
      if (counted.has(second)) affected += weight(moment);
    });
    return all === 0 ? 0 : affected / all;
  };

  // Time counts too: a choked generator ends few steps.
  return (
    Math.max(
      share(({ stepsEnded }) => stepsEnded),
      share(() => 1),
    ) > DISTORTED_SHARE
  );
}

/** By Little's law: the visits that the cores can serve each second, times how long an unhindered visit lasts. */
function capacity({ totals }: Fold, cores: number, cpuMs: number): number | null {
  const stepsEnded = totals.count('step');
  const visits = finishedVisits(totals) + totals.count('visit.interrupted');
  if (visits === 0 || cpuMs === 0 || (stepsEnded === 0 && finishedVisits(totals) === 0)) return null;
  const serverMs = totals
    .values('name', 'step.server')
    .filter((name) => !name.includes(' > '))
    .map((name) => totals.histogram('step.server', { name }))
    .reduce((sum, histogram) => sum + histogram.min * histogram.count, 0);
  const unhinderedMs = totals.histogram('visit.think').sum + serverMs + cpuMs;
  return Math.max(1, Math.round((USABLE * cores * unhinderedMs) / cpuMs));
}

export function generatorSummary(fold: Fold): GeneratorSummary {
  const moments = fold.timeline.moments.slice(fold.firstSecond);
  const samples = moments.flatMap(({ machine }) => machine ?? []);
  const { plan } = fold.run;
  const cores = samples.at(-1)?.cores ?? 0;
  const delay = (name: string): GeneratorSummary['loopDelay'] =>
    fold.totals.histogram('generator.delay', { name }).timing();
  return {
    saturated: isDistorted(fold),
    saturatedSeconds: moments.filter(isSaturated).length,
    cores,
    ...usage(fold, samples),
    loopDelay: delay('loop'),
    pageDelay: delay('page'),
    startDelay: delay('start'),
    capacity: capacity(
      fold,
      // A worker is one thread, and protocol users have no other.
      plan.scenarios.every(({ kind }) => kind === 'protocol') && !plan.machines
        ? Math.min(cores, plan.workers)
        : cores,
      samples.reduce((sum, { cpuMs }) => sum + cpuMs, 0),
    ),
  };
}
