// What groups and deliveries add to a run's verdict.
import { formatCount, formatDuration, formatMs, plural } from '../core/format.ts';
import type { Threshold } from '../core/plan.ts';
import type { Measurements } from '../core/summary.ts';
import type { Fold } from '../metrics/fold.ts';

/** A doubt about the clocks is worth a warning from this share of a delivery's median. */
const NOTABLE_DOUBT = 0.2;

export function limitsMisses(
  thresholds: Pick<Threshold, 'metric' | 'tags'>[],
  name: string,
  scenario?: string,
): boolean {
  return thresholds.some(
    ({ metric, tags }) =>
      metric === 'delivery.missed' &&
      (tags.name ?? name) === name &&
      (scenario === undefined || (tags.scenario ?? scenario) === scenario),
  );
}

/** A sentence for each delivery that was missed, unless a threshold sets a limit on that. */
export function missFailures({ run, totals }: Fold, { deliveries = {} }: Measurements): string[] {
  return Object.entries(deliveries).flatMap(([name, { sent, received, missed }]) => {
    const scenarios = totals.values('scenario', 'delivery.missed', { name });
    if (scenarios.every((scenario) => limitsMisses(run.plan.thresholds, name, scenario))) return [];
    const count = `The delivery "${name}" was missed ${missed === 1 ? 'once' : plural(missed, 'time')}: ${formatCount(sent)} sent, ${formatCount(received)} received.`;
    if (received > 0)
      return totals.has('delivery.missed.withoutTo', { name })
        ? `${count} If each is meant for only some of those who listen, say for how many, with { to }.`
        : count;
    return totals.has('delivery.listeners', { name })
      ? `${count} Does delivery.receive return the key that delivery.send was given?`
      : `${count} No visit called delivery.receive with that name.`;
  });
}

/** The deliveries of which nothing was received or missed, and which so tested nothing. */
export function unusedDeliveries({ totals, warmup }: Fold): string[] {
  const count = (metric: string, name: string): number =>
    totals.count(metric, { name }) + warmup.count(metric, { name });
  const names = ['delivery.sent', 'delivery.listeners'].flatMap((metric) => totals.values('name', metric));
  return [...new Set(names)].flatMap((name) => {
    if (count('delivery.received', name) + count('delivery.missed', name) > 0) return [];
    if (count('delivery.sent', name) === 0 && count('delivery.unsent', name) > 0)
      return `The delivery "${name}" was never sent, since the action of each delivery.send failed.`;
    return count('delivery.sent', name) === 0
      ? `Visits waited for the delivery "${name}", but none sent it. Does a journey call delivery.send with that name?`
      : `The delivery "${name}" was sent, and nobody received it. Let the receivers come first, and have delivery.receive return the key that delivery.send was given. A sender's own copy does not count.`;
  });
}

/** Says so if the run's end found visits that had been in an app's lobby for longer than the timeout. */
export function stuckInLobby({ totals, run }: Fold): string[] {
  const stuck = totals.count('group.stuck');
  if (stuck === 0) return [];
  return [
    `The run's end cut off ${plural(stuck, 'visit')} that had waited for others for over ${formatDuration(run.plan.waitTimeoutMs)}, so the app's lobby may be stuck.`,
  ];
}

function groupWarnings({ totals }: Fold, { groups }: Measurements): string[] {
  const { formed = 0, broken = 0, unfilled = 0 } = groups ?? {};
  const released = totals.count('visit.released', { detail: 'broken' });
  return [
    broken > 0 &&
      `${formatCount(broken)} of ${plural(formed, 'group')} broke, since a member failed or left.${released > 0 ? ` That released ${plural(released, 'other visit')}, counted as interrupted.` : ''}`,
    unfilled > 0 &&
      `${plural(unfilled, 'user')} found no full group, and so made no whole visit. The load left a remainder, or was changed.`,
  ].filter((sentence) => sentence !== false);
}

function deliveryWarnings({ totals }: Fold, { deliveries = {} }: Measurements): string[] {
  return Object.entries(deliveries).flatMap(([name, { received, time, clockDoubtMs = 0 }]) => {
    const count = (what: string): number => totals.count(`delivery.${what}`, { name });
    return [
      count('untimed') > 0 &&
        `${formatCount(count('untimed'))} of ${formatCount(received)} deliveries of "${name}" could not be timed: they were there before delivery.receive began to wait. Call it sooner.`,
      count('fetched') > 0 &&
        `${formatCount(count('fetched'))} of ${formatCount(received)} deliveries of "${name}" have no time, since they were sent before their receiver had joined.`,
      received > 0 &&
        count('unheard') > 0 &&
        `"${name}" was sent ${count('unheard') === 1 ? 'once' : plural(count('unheard'), 'time')} while nobody waited for it.`,
      count('forgotten') > 0 &&
        `${formatCount(count('forgotten'))} deliveries of "${name}" were given up before the timeout, to save memory, so the slowest may be left out. Time only a sample of them.`,
      clockDoubtMs > NOTABLE_DOUBT * (time.p50 ?? Infinity) &&
        `The machines' clocks leave the times of "${name}" in doubt by up to ${formatMs(clockDoubtMs)}. A broker nearer to the machines would narrow that.`,
    ].filter((sentence) => sentence !== false);
  });
}

export function multiplayerWarnings(fold: Fold, measured: Measurements): string[] {
  return [...groupWarnings(fold, measured), ...deliveryWarnings(fold, measured)];
}
