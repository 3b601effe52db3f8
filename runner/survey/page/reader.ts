// The reader: reads a document's questions, buttons and text for the survey helper.
// It is bundled on its own, and leaves no mark that the app could see.
import { now, systemClockOffsetMs } from '../../core/page-time.ts';
import { closest, contains, hasRoom, isDocumentShown, isEnabled, referredTo } from './dom.ts';
import { selectorOf } from './selectors.ts';
import { elementOf, clickableOf, idOf } from './handles.ts';
import { buttonLabel } from './labels.ts';
import type { ClickTarget, TargetRequest, Button, DocumentReader, DocumentState } from './protocol.ts';
import { choiceOf, questionsAmong } from './questions.ts';
import { isOutsideSurvey, scan, signInParts } from './scan.ts';

/** A look comes this long after a change: outside the app's own task, and past states that no frame would show. */
const SETTLE_MS = 8;
/** For changes that the DOM does not announce, such as a style sheet that arrives. */
const BACKSTOP_MS = 250;
/** However busy the page, looking takes at most a fifth of its time. */
const REST_FACTOR = 4;
/** Two times this close together count as the same. */
const CLOSE_MS = 25;
const MAX_KEPT = 50;
const INNER_CONTROL = 'a[href], select, textarea, input:not([type=radio], [type=checkbox], [role=combobox])';
const EVERYTHING = { subtree: true, childList: true, attributes: true, characterData: true };

let isRebuilt = false;
const observer = new MutationObserver((records) => {
  isRebuilt ||= records.some(
    ({ attributeName }) =>
      attributeName === null ||
      /^(hidden|style|disabled|inert|open|aria-(hidden|disabled))$/.test(attributeName),
  );
  onChange();
});
let changedAt = 0;
/** The first change since the last look. Any from then on may have been the one that mattered. */
let unseenSince = 0;
let roots: ParentNode[] = [document];
let following:
  { last: string; kept: DocumentState[]; timer?: number; restsUntil: number; wake?: () => void } | undefined;

function readDocument(): DocumentState {
  const found = scan(isDocumentShown() ? document.body : null);
  roots = [document, ...found.shadowRoots];
  for (const root of found.shadowRoots) observer.observe(root, EVERYTHING);

  const signIn = signInParts(found);
  const questions = questionsAmong(found.fields.filter((field) => !signIn.has(field)));
  const forms = new Set(questions.map(({ id }) => closest(elementOf(id) ?? null, 'form')));
  const buttons = found.buttons
    .filter((button) => !signIn.has(button) && hasRoom(button) && !isOutsideSurvey(button, true))
    .map((button): Button => {
      const { type, form } = button as HTMLButtonElement;
      return {
        id: idOf(button),
        label: buttonLabel(button),
        isEnabled: isEnabled(button) && !button.matches('.disabled'),
        submits: type === 'submit' && Boolean(form) && forms.has(form),
        isLink: button.matches('a:not([role=button])'),
      };
    });
  const isBusy = found.isBusy || found.hasSkeleton || document.readyState === 'loading';
  const { lines, alerts, notices, media, hasVideo, hasSkeleton } = found;
  const lastDrawn = found.last ? idOf(found.last) : null;
  return {
    questions,
    buttons,
    lines,
    alerts,
    notices,
    media,
    lastDrawn,
    hasVideo,
    isBusy,
    hasSkeleton,
    at: null,
    isExact: true,
  };
}

function keepIfChanged(isAnnounced: boolean): void {
  if (!following) return;
  const began = now();
  const state = readDocument();
  const text = JSON.stringify(state);
  clearTimeout(following.timer);
  following.timer = undefined;
  following.restsUntil = now() + (now() - began) * REST_FACTOR;
  if (text === following.last) return;
  following.last = text;
  following.kept.push({
    ...state,
    at: isAnnounced ? changedAt : began,
    isExact: isAnnounced && changedAt - unseenSince <= CLOSE_MS,
  });
  following.kept.splice(0, following.kept.length - MAX_KEPT);
  following.wake?.();
}

function onChange(): void {
  changedAt = now();
  if (following?.timer === undefined) unseenSince = changedAt;
  if (following)
    following.timer ??= window.setTimeout(
      () => keepIfChanged(true),
      Math.max(SETTLE_MS, following.restsUntil - now()),
    );
}

function aim({ id, forKeys, along, unlessRebuilt, keepsFollowing }: TargetRequest): ClickTarget | null {
  if (!keepsFollowing) following = undefined;
  if (unlessRebuilt && isRebuilt) return null;
  const control = elementOf(id);
  const target = control && (forKeys ? control : clickableOf(control));
  if (!target) return null;
  const { width, height } = target.getBoundingClientRect();
  // The middle of a label may be a link to the terms, or a field for "Other".
  const edgeX = target.querySelector(INNER_CONTROL) ? 3 : undefined;
  const x = along === undefined ? edgeX : Math.min(width - 2, Math.max(2, along * width));
  const y = along === undefined ? Math.min(height / 2, 8) : height / 2;
  return { selector: selectorOf(target, roots), ...(x !== undefined && { position: { x, y } }) };
}

function options(id: number): ReturnType<DocumentReader['options']> {
  const dropdown = elementOf(id);
  const { fields } = scan(document.documentElement);
  const lists = fields.filter((field) => field.matches('[role=listbox]') && hasRoom(field));
  const owned = dropdown
    ? [...referredTo(dropdown, 'aria-controls'), ...referredTo(dropdown, 'aria-owns')]
    : [];
  // Pop-ups that say nothing of their owner are mostly put at the end of the page.
  const list =
    owned.length > 0 ? lists.find((one) => owned.some((part) => contains(part, one))) : lists.at(-1);
  const choices = [...(list?.querySelectorAll('[role=option]') ?? [])].filter(hasRoom).map(choiceOf);
  return { choices, isMultiple: list?.matches('[aria-multiselectable=true]') ?? false };
}

const sleep = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

export function start(): DocumentReader {
  observer.observe(document, EVERYTHING);
  for (const type of ['DOMContentLoaded', 'transitionend', 'animationend'])
    addEventListener(type, onChange, { capture: true, passive: true });
  return {
    aim,
    options,
    look() {
      following?.wake?.();
      following = undefined;
      isRebuilt = false;
      return readDocument();
    },
    follow() {
      const state = this.look();
      following = { last: JSON.stringify(state), kept: [], restsUntil: 0 };
      return state;
    },
    async changes(budgetMs) {
      const own = following;
      const deadline = now() + budgetMs;
      while (own && own === following && own.kept.length === 0 && now() < deadline) {
        await Promise.race([
          sleep(Math.min(BACKSTOP_MS, deadline - now())),
          new Promise<void>((resolve) => (own.wake = resolve)),
        ]);
        if (own.kept.length === 0 && own.timer === undefined) keepIfChanged(false);
      }
      return (own?.kept.splice(0) ?? []).map((state) => ({
        ...state,
        at: state.at && state.at + systemClockOffsetMs(),
      }));
    },
    async calm({ reveal, calmMs, budgetMs }) {
      elementOf(reveal ?? -1)?.scrollIntoView({ block: 'nearest', behavior: 'instant' });
      const began = now();
      const deadline = now() + budgetMs;
      for (
        let until = began + calmMs;
        now() < until;
        until = Math.min(deadline, Math.max(began, changedAt) + calmMs)
      )
        await sleep(until - now());
      return this.follow();
    },
  };
}
