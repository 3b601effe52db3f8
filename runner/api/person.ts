// The types of a journey's `person`. runner/survey implements it.
import type { Locator } from 'playwright';
import type { Duration } from '../core/duration.ts';
import type { LobbyOptions } from './multiplayer.ts';
import type { PauseSpec } from '../schedule/pause.ts';

/** A question, as the page shows it. */
export interface Question {
  /** Its words. In a grid, the grid's and then the row's. */
  text: string;
  /** Its field's `name`, or empty. */
  name: string;
  /** The labels to choose from. Empty for text, a slider, a lone box, and a custom drop-down, which is still closed. */
  choices: string[];
}

/**
 * A choice's whole label or its value, in any case, or a pattern for it; a list of those, where several can be chosen;
 * text to type; a slider's number; `true` or `false` for a lone box or a switch; `null` to leave the question alone.
 */
export type Answer = string | number | boolean | RegExp | readonly (string | number | RegExp)[] | null;

/** By words that the question contains, in any case, or by its field's name. A function's `undefined` leaves it to chance. */
export type Answers = Record<string, Answer | ((question: Question) => Answer | undefined)>;

export interface AnswerOptions {
  /** Answers that are not left to chance, as for attention checks. One that meets no question fails the visit. */
  answers?: Answers;
  /** The same, for questions that not everyone is asked. */
  ifAsked?: Answers;
  /** The pause before each answer. By default its median is 2 s, and its p95 6 s. */
  think?: PauseSpec;
}

export interface SurveyOptions extends AnswerOptions {
  /** The address to open. By default the app's, unless the journey has already opened a page. */
  url?: string;
  /** The label of the button that leads on, if it is not Next, Continue, Submit or their like. */
  next?: string | RegExp;
  /** Words that only the last page shows. By default: thanks or a completion code, and no button that leads on. */
  until?: string | RegExp;
  /** The keys that answer a keyboard trial, by Playwright's names, where the study's own words do not say. */
  keys?: readonly string[];
  /** Runs on each page, counted from 1, before its questions are answered. */
  eachPage?: (number: number) => unknown;
}

/** A question that was answered, and how. */
export interface Answered {
  question: string;
  answer: string | number | boolean | string[];
}

/** An assignment on Mechanical Turk that exists only for this visit. */
export interface Hit {
  /** The survey's address with Turk's four parameters. */
  url: string;
  assignmentId: string;
  hitId: string;
  workerId: string;
  /** Waits until the app has handed the assignment in, and gives the fields that it sent. */
  submitted(): Promise<Record<string, string>>;
}

/** A place in a study on Prolific that exists only for this visit. */
export interface ProlificStudy {
  /** The study's address with `PROLIFIC_PID`, `STUDY_ID` and `SESSION_ID`, or with its `{{%PROLIFIC_PID%}}` and the like filled in. */
  url: string;
  participantId: string;
  studyId: string;
  sessionId: string;
  /** Waits until the app has sent the participant back to Prolific, and gives the completion code. */
  completed(): Promise<string>;
}

/** What survey takers do. */
export interface Person {
  /** Answers every question that the page shows, and those that the answers bring up. It presses no button. */
  answer(options?: AnswerOptions): Promise<Answered[]>;
  /** Opens the survey and answers page after page, timing each turn as a step. It fails if it does not reach the end. */
  completeSurvey(options?: SurveyOptions): Promise<Answered[]>;
  /** Takes the survey at `url` (the app's) as a Turk worker would, with a stand-in for Turk's `externalSubmit`. It opens nothing. */
  acceptHit(options?: { url?: string; workerId?: string; hitId?: string }): Promise<Hit>;
  /** Takes the study at `url` (the app's) as a participant from Prolific would, with a stand-in for Prolific. It opens nothing. */
  acceptStudy(options?: { url?: string; participantId?: string; studyId?: string }): Promise<ProlificStudy>;
  /** Types key by key, at 40 words a minute unless told otherwise. The time between keys is think time. */
  type(field: Locator, text: string, options?: { wordsPerMinute?: number }): Promise<void>;
  /** Plays a `<video>` to its end, or for a time, and records its start-up delay and stalls. Playing is think time. */
  watch(video: Locator, options?: { for?: Duration }): Promise<void>;
  /** Waits in the app's lobby until the element shows, or the function has returned. That time is `group.wait`, and in no step. */
  waitForOthers(until: Locator, options?: LobbyOptions): Promise<void>;
  waitForOthers<Value>(wait: () => Promise<Value>, options?: LobbyOptions): Promise<Value>;
  /** With the probability given (by default always), ends the visit here as abandoned. */
  leave(probability?: number): Promise<void>;
}
