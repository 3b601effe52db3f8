import { basename } from 'node:path';
import { scrubber, type Scrub } from '../journey/scrub.ts';
import type { Interval, Labels, Meter, Row } from '../metrics/meter.ts';
import type { Recorder, Tags } from '../metrics/recorder.ts';
import { foldIds } from '../metrics/routes.ts';
import type { Failure, Gauge } from '../model/events.ts';
import { siteOf } from '../model/hosts.ts';
import type { Note } from '../model/notes.ts';
import type { Scenario, Ticket } from '../model/plan.ts';
import type { Steps } from './steps.ts';
import { Trail } from './trail.ts';
import type { Workplace } from './workplace.ts';

const NO_LABELS = {};
/** These are the app's own words, and hold nothing of a visit's. */
const VERBATIM = new Set(['methods', 'subscriptions', 'collections', 'error codes', 'statuses']);

/** Takes what is measured in one visit to the worker's recorder, and to the visit's trail. */
export class VisitMeter implements Meter {
  readonly trail = new Trail();
  readonly tags: Tags;
  /** In both directions. */
  ddpMessages = 0;
  ddpBytes = 0;
  private readonly recorder: Recorder;
  private ownScrub: Scrub | undefined;
  private hasCrossed = false;
  private waits: Interval[] | undefined;

  constructor(
    private readonly place: Workplace,
    private readonly ticket: Ticket,
    private readonly visit: { steps: Steps },
  ) {
    this.recorder = place.recorders[ticket.old ? 'old' : 'app'];
    this.tags = { scenario: place.plan.scenarios[ticket.scenario]?.name, warmup: ticket.warmup || undefined };
  }

  /** Made when first needed: it is costly, and most visits store no text. */
  get scrub(): Scrub {
    return (this.ownScrub ??= scrubber(this.place.secrets, this.ticket.row));
  }

  count(metric: string, labels: Labels = NO_LABELS, amount = 1): void {
    this.row(labels).count(metric, amount);
  }

  time(metric: string, labels: Labels, ms: number): void {
    this.row(labels).time(metric, ms);
  }

  row(labels: Labels): Row {
    return this.recorder.row(labels, this.tags);
  }

  countDdp(labels: Labels, bytes: number): void {
    const row = this.row(labels);
    row.count('ddp.messages');
    row.count('ddp.bytes', bytes);
    this.ddpMessages++;
    this.ddpBytes += bytes;
  }

  gauge(gauge: Gauge, change: number): void {
    this.recorder.gauge(gauge, change);
  }

  fail(failure: Failure): void {
    this.recorder.fail({ ...failure, location: this.shown(failure.location) });
  }

  /** A `file:line` as the results give it. */
  shown(location: string | null): string | null {
    const { journey, keptAs } = this.place.plan.scenarios[this.ticket.scenario] as Scenario;
    const [, file = '', line] = (keptAs && /^(.*):(\d+)$/.exec(location ?? '')) || [];
    return basename(file) === basename(journey) ? `${keptAs}:${line}` : location;
  }

  note(note: Note): void {
    this.trail.add(note);
    this.place.follow?.(this.ticket.id, note);
  }

  name(kind: string, text: string): string {
    const { names, literals } = this.place;
    if (VERBATIM.has(kind)) return names.admit(kind, text);
    if (kind.endsWith('errors')) return names.admit(kind, text, (name) => foldIds(this.scrub(name)));
    // A name that the code spells out is the same for every visit. Scrubbing one that a row happens to contain would split its numbers.
    const isSpelt = literals.has(text) || text.split(' > ').every((part) => literals.has(part));
    return names.admit(kind, text, isSpelt ? undefined : this.scrub);
  }

  reach(address: URL | string): void {
    const { url, against } = this.place.plan;
    if (!against || this.hasCrossed) return;
    const [own, other] = (this.ticket.old ? [against.url, url] : [url, against.url]).map((build) =>
      siteOf(new URL(build)),
    );
    const reached = URL.parse(address.toString());
    this.hasCrossed = own !== other && reached !== null && siteOf(reached) === other;
    if (this.hasCrossed) this.count('visit.crossed');
  }

  stepAt(at: number): string | undefined {
    return this.visit.steps.stepAt(at);
  }

  awaitServer(from: number): Interval {
    const wait = this.visit.steps.awaitServer(from);
    // A browser dates its own answers, and a background user is there for its load and not for its times.
    const { kind, background } = this.place.plan.scenarios[this.ticket.scenario] as Scenario;
    if (kind === 'protocol' && !background) this.place.delays.waitBegan(wait);
    if (kind === 'browser') this.waits = [...this.openWaits(), wait];
    return wait;
  }

  openWaits(): Interval[] {
    return this.waits?.filter(({ to }) => to === undefined) ?? [];
  }
}
