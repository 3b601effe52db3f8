// The messages between the survey helper, in Node, and its reader in each document.

export interface Choice {
  id: number;
  label: string;
  /** The form's value for it, if it has one. */
  value: string;
  isChosen: boolean;
  isEnabled: boolean;
  isRequired: boolean;
}

interface QuestionBase {
  /** The id of its first control. */
  id: number;
  text: string;
  /** The field's `name`, if it has one. */
  name: string;
  /** False if the control does not say, as a slider or a custom drop-down does not. */
  showsState: boolean;
  isAnswered: boolean;
  /** What the browser's own validation says against the answer. */
  validationMessage: string;
}

export interface ChoiceQuestion extends QuestionBase {
  kind: 'one' | 'many' | 'select';
  choices: Choice[];
  /** For a `<select>`: whether its options stand on the page, and not in a pop-up. */
  isList?: boolean;
  isMultiple?: boolean;
}

export interface ToggleQuestion extends QuestionBase {
  kind: 'toggle';
  /** A switch may be on or off. A box that stands alone mostly asks for consent. */
  isSwitch: boolean;
  /** Null while it is neither. */
  isOn: boolean | null;
}

export interface DropdownQuestion extends QuestionBase {
  kind: 'dropdown';
  isEditable: boolean;
  isOpen: boolean;
}

export interface SliderQuestion extends QuestionBase {
  kind: 'slider';
  min: number;
  max: number;
  step: number;
  value: number;
  /** Whether a click along it sets it. */
  hasTrack: boolean;
}

export interface TextQuestion extends QuestionBase {
  kind: 'text';
  /** An `<input>`'s type, or `textarea`. */
  type: string;
  /** Its placeholder, `autocomplete` and `inputmode`. */
  hints: string;
  min: string;
  max: string;
  step: string;
  minLength: number;
  maxLength: number;
  isRequired: boolean;
}

export type PageQuestion = ChoiceQuestion | ToggleQuestion | DropdownQuestion | SliderQuestion | TextQuestion;

export interface Button {
  id: number;
  label: string;
  isEnabled: boolean;
  /** Whether it submits a form that holds questions. */
  submits: boolean;
  isLink: boolean;
}

/** One document, at one moment. */
export interface DocumentState {
  questions: PageQuestion[];
  buttons: Button[];
  /** Its visible text, without alerts and other live regions. */
  lines: string[];
  alerts: string[];
  notices: string[];
  /** The addresses of its pictures and videos, which may be all that tells two pages apart. */
  media: string[];
  /** The id of its last element with words or a picture, which tells a screen from its twin. Null if it is blank. */
  lastDrawn: number | null;
  hasVideo: boolean;
  isBusy: boolean;
  /** Whether placeholders stand for parts that are still loading. It is then busy too. */
  hasSkeleton: boolean;
  /** When it came to look like this, in ms since the epoch on the page's clock. Null if before the reader came. */
  at: number | null;
  /** False if no change to the DOM announced it, so that `at` is only when it was noticed. */
  isExact: boolean;
}

/** Where to point at a control. */
export interface ClickTarget {
  selector: string;
  position?: { x: number; y: number };
}

export interface TargetRequest {
  id: number;
  /** The control itself, and not what is drawn in its place. */
  forKeys?: boolean;
  /** A place on a slider's track, from 0 to 1. */
  along?: number;
  /** Refuse if nodes have come or gone, or been shown, hidden or disabled, since the last look. */
  unlessRebuilt?: boolean;
  /** Without this, the request ends `follow`. */
  keepsFollowing?: boolean;
}

export interface DocumentReader {
  look(): DocumentState;

  /** The states that differ from the last one returned, oldest first. With none, it waits for one for `budgetMs`. */
  changes(budgetMs: number): Promise<DocumentState[]>;
  /** From now until the next `look`, every change is looked at as it happens, and kept for `changes`. */
  follow(): DocumentState;
  /** Null if the control has left the page. */
  aim(request: TargetRequest): ClickTarget | null;
  /** The options that a custom drop-down shows now. */
  options(id: number): { choices: Choice[]; isMultiple: boolean };
  /** Scrolls to `reveal`, and follows once the page has stood still for `calmMs`, or after `budgetMs`. */
  calm(request: { reveal?: number; calmMs: number; budgetMs: number }): Promise<DocumentState>;
}
