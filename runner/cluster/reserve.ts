// Finds idle machines at the broker, reserves them, and measures their clocks.
import type { NatsConnection } from '@nats-io/transport-node';
import { Cancelled } from '../coordinator/cancel.ts';
import { sleep } from '../core/clock.ts';
import { UsageError } from '../core/errors.ts';
import type { ClusterSpec } from '../core/job.ts';
import type { MachineInfo } from '../core/machines.ts';
import { formatDuration, plural } from '../core/format.ts';
import { ownVersion } from '../storage/record.ts';
import { DISCOVERY_SUBJECT, machineSubject, type Reservation, type Offer } from './messages.ts';

/** Longer than a round trip to the other side of the world. */
const DISCOVERY_MS = 700;
const ANSWER_MS = 5000;
const CLOCK_READINGS = 7;

function labelsOf({ labels }: Offer): string[] {
  return Object.entries(labels).map(([key, value]) => `${key}=${value}`);
}

function groupOf(offer: Offer, split: ClusterSpec['split']): string | undefined {
  return Object.keys(split).find((label) => labelsOf(offer).includes(label));
}

async function discover(connection: NatsConnection): Promise<Offer[]> {
  const offers = new Map<string, Offer>();
  try {
    for await (const answer of await connection.requestMany(DISCOVERY_SUBJECT, '', {
      strategy: 'timer',
      maxWait: DISCOVERY_MS,
    })) {
      const offer = answer.json<Offer>();
      offers.set(offer.id, offer);
    }
  } catch {
    // Nobody listens yet, or the broker is away.
    await sleep(DISCOVERY_MS);
  }
  return [...offers.values()].sort((a, b) => b.capacity - a.capacity || a.name.localeCompare(b.name));
}

/** The largest machines; with a split, each label's in proportion to its weight, and at least one. */
function choose(offers: Offer[], { machines, split }: ClusterSpec): Offer[] | undefined {
  const labels = Object.keys(split);
  const ranked = labels.flatMap((label) =>
    offers
      .filter((offer) => groupOf(offer, split) === label)
      .map((offer, rank) => ({ offer, due: rank / (split[label] ?? 1) })),
  );
  const chosen = (
    labels.length > 0 ? ranked.sort((a, b) => a.due - b.due).map(({ offer }) => offer) : offers
  ).slice(0, machines);
  const isWhole =
    chosen.length === machines &&
    labels.every((label) => chosen.some((offer) => groupOf(offer, split) === label));
  return isWhole ? chosen : undefined;
}

function sharesOf(offers: Offer[], split: ClusterSpec['split']): number[] {
  const weights = offers.map((offer) => {
    const group = groupOf(offer, split);
    const peers = offers.filter((other) => groupOf(other, split) === group);
    return (
      ((split[group ?? ''] ?? 1) * offer.capacity) / peers.reduce((sum, { capacity }) => sum + capacity, 0)
    );
  });
  const total = weights.reduce((a, b) => a + b);
  return weights.map((weight) => weight / total);
}

/** As NTP does it: the reading with the shortest round trip is taken to have been made at its middle. */
async function readClock(
  connection: NatsConnection,
  { id, name }: Offer,
): Promise<Pick<MachineInfo, 'clockOffsetMs' | 'roundTripMs'>> {
  let best = { clockOffsetMs: 0, roundTripMs: Infinity };
  for (let reading = 0; reading < CLOCK_READINGS; reading++) {
    const askedAt = Date.now();
    const sinceMs = performance.now();
    const answer = await connection
      .request(machineSubject(id, 'clock'), '', { timeout: ANSWER_MS })
      .catch(() => {
        throw new UsageError(`machine ${name} left before the run began`, 'see what its worker printed');
      });
    const tripMs = performance.now() - sinceMs;
    const clockOffsetMs = Math.round(answer.json<number>() - askedAt - tripMs / 2);
    if (tripMs < best.roundTripMs) best = { clockOffsetMs, roundTripMs: Math.round(tripMs * 10) / 10 };
  }
  return best;
}

/** Reserves all the machines or none, so that two runs cannot each hold a part of what the other needs. */
async function tryReserve(connection: NatsConnection, run: string, offers: Offer[]): Promise<boolean> {
  const answers = await Promise.all(
    offers.map(({ id }, index) =>
      connection
        .request(
          machineSubject(id, 'reserve'),
          JSON.stringify({ run, machine: index + 1 } satisfies Reservation),
          {
            timeout: ANSWER_MS,
          },
        )
        .then(
          (answer) => answer.json<boolean>(),
          () => false,
        ),
    ),
  );
  if (answers.every(Boolean)) return true;
  release(connection, run, offers);
  await sleep(Math.random() * DISCOVERY_MS);
  return false;
}

export function release(connection: NatsConnection, run: string, machines: { id: string }[]): void {
  for (const { id } of machines) connection.publish(machineSubject(id, 'release'), JSON.stringify({ run }));
}

function tooFew(spec: ClusterSpec, offers: Offer[], sameVersion: Offer[]): UsageError {
  const otherVersions = offers.filter((offer) => !sameVersion.includes(offer));
  const missing = Object.keys(spec.split).filter(
    (label) => !sameVersion.some((offer) => groupOf(offer, spec.split) === label),
  );
  const usable = sameVersion.filter(
    (offer) => Object.keys(spec.split).length === 0 || groupOf(offer, spec.split),
  );
  const problem = `${usable.length} of ${plural(spec.machines, 'machine')} came within ${formatDuration(spec.waitMs)}${missing.length > 0 ? `, and none with ${missing.join(' or ')}` : ''}`;
  return otherVersions.length > 0
    ? new UsageError(
        `${problem}; ${otherVersions.map(({ name, version }) => `${name} has busload ${version}`).join(', ')}`,
        `install busload ${ownVersion()} on every machine`,
      )
    : new UsageError(
        problem,
        'run "busload worker --broker …" on each; one that serves another run does not answer',
      );
}

export async function reserveMachines(
  connection: NatsConnection,
  run: string,
  spec: ClusterSpec,
  { print, signal }: { print: (line: string) => void; signal: AbortSignal },
): Promise<(MachineInfo & { id: string })[]> {
  const deadline = performance.now() + spec.waitMs;
  const seen = new Set<string>();
  for (;;) {
    if (signal.aborted) throw new Cancelled();
    const offers = await discover(connection);
    const sameVersion = offers.filter(({ version }) => version === ownVersion());
    for (const offer of offers.filter(({ id }) => !seen.has(id))) {
      seen.add(offer.id);
      const about = [`capacity ${offer.capacity}`, ...labelsOf(offer)].join(', ');
      print(
        sameVersion.includes(offer)
          ? `  ${offer.name} is there (${about})`
          : `! ${offer.name} has busload ${offer.version}, not ${ownVersion()}, and is left out`,
      );
    }
    const chosen = choose(sameVersion, spec);
    if (chosen && (await tryReserve(connection, run, chosen))) {
      const shares = sharesOf(chosen, spec.split);
      const described = chosen.map(async (offer, index) => ({
        id: offer.id,
        name:
          chosen.filter(({ name }) => name === offer.name).length > 1
            ? `${offer.name} (${index + 1})`
            : offer.name,
        labels: offer.labels,
        share: shares[index] ?? 0,
        ...(await readClock(connection, offer)),
      }));
      return Promise.all(described).catch((error: unknown) => {
        release(connection, run, chosen);
        throw error;
      });
    }
    if (performance.now() > deadline) throw tooFew(spec, offers, sameVersion);
  }
}
