// `journey()`, and the tools that a journey's function is given.
import type { BrowserContext, Page } from 'playwright';
import type { Duration } from '../core/duration.ts';
import type { FoundJourney } from '../core/suite.ts';
import type { TestDefinition } from './test-host.ts';
import type { Audit } from './audit.ts';
import { checkGroupSize, type Delivery, type Group } from './multiplayer.ts';
import type { Person } from './person.ts';

export interface StepOptions {
  /** The visit gives up, and fails, if the step takes longer than this. It replaces the scenario's `people.patience`. */
  patience?: Duration;
}

/** Times `body` and returns its value. A nested step is named `parent > child`. */
export type Step = <Value>(
  name: string,
  body: () => Value | Promise<Value>,
  options?: StepOptions,
) => Promise<Value>;

/** A human pause, which no step counts. Numbers are ms. */
export interface Think {
  /** The configured default. */
  (): Promise<void>;
  /** Fixed, or with `max` anywhere between the two. */
  (duration: Duration, max?: Duration): Promise<void>;
  /** Lognormal: mostly near the median, sometimes far longer. */
  (spread: { median: Duration; p95: Duration }): Promise<void>;
}

/** The same choices for the same seed and visit. */
export interface Random {
  /** Both ends included. */
  int(min: number, max: number): number;
  /** From 0, and below 1. */
  float(): number;
  pick<Item>(list: readonly Item[]): Item;
  /** True with the probability given, from 0 to 1. */
  chance(probability: number): boolean;
  /** A sentence of that many words. */
  text(words: number): string;
}

export interface Metrics {
  count(name: string, amount?: number): void;
  time(name: string, ms: number): void;
}

/** The tools that every kind of journey is given. */
export interface VisitTools {
  step: Step;
  think: Think;
  random: Random;
  /** `id` is unique in the run; `user` is the virtual user that makes the visit. */
  visit: { id: number; user: number };
  /** This visit's row of the data file. */
  data: Record<string, string>;
  metrics: Metrics;
  audit: Audit;
  /** Only for a journey with the option `group`. */
  group: Group;
  delivery: Delivery;
  /** What the config's `setup` returned. */
  shared: unknown;
}

export interface JourneyTools extends VisitTools {
  page: Page;
  context: BrowserContext;
  person: Person;
}

export type JourneyBody = (tools: JourneyTools) => unknown;

export interface JourneyOptions {
  /** Runs before a user's first visit, on its page. The user's later visits start with the cookies and storage that it left. */
  login?: JourneyBody;
  /** How many visits make the journey together. */
  group?: number;
}

export interface Journey {
  readonly name: string;
}

/** Internal: the key of a journey's definition. A registered symbol is the same in every copy of busload. */
export const DEFINITION = Symbol.for('busload.journey');
export type BrowserDefinition = JourneyDefinition | TestDefinition;
export interface JourneyDefinition extends JourneyOptions, FoundJourney {
  kind: 'browser';
  body: JourneyBody;
}

/** Defines what one visitor does. Make it the file's default export. */
export function journey(name: string, body: JourneyBody, options: JourneyOptions = {}): Journey {
  if (typeof name !== 'string' || name.trim() === '' || typeof body !== 'function') {
    throw new TypeError(
      "journey() takes a name and a function: journey('survey', async ({ page }) => { … })",
    );
  }
  const unknown = Object.keys(options).find((key) => key !== 'login' && key !== 'group');
  if (unknown) throw new TypeError(`journey() has no option "${unknown}"; it has "login" and "group"`);
  checkGroupSize('journey', options.group);
  const definition: JourneyDefinition = { ...options, kind: 'browser', name, body };
  return Object.assign({ name }, { [DEFINITION]: definition });
}
