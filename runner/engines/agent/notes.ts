// Notes when inputs and navigations happen. Every listener is passive, and invisible to the app.
import { startedAt, notifyListeners } from './changes.ts';
import type { AgentNote } from './protocol.ts';
import { now } from '../../core/page-time.ts';

const INPUTS = ['pointerdown', 'pointerup', 'click', 'keydown', 'beforeinput', 'input', 'change', 'submit'];
/** These can change what is visible or ready with no change to the DOM. */
const RESTYLES = [
  'transitionstart',
  'transitionend',
  'animationstart',
  'animationend',
  'toggle',
  'focusin',
  'resize',
  'scroll',
];
const MAX_NOTES = 300;

const { navigation } = globalThis as {
  navigation?: EventTarget & { currentEntry: { url: string | null } | null };
};
const top = window === window.top;
let notes: AgentNote[] = [
  { kind: 'document', at: performance.timeOrigin, top },
  { kind: 'milestone', at: startedAt, top },
];
let href = location.href;
export let urlChangedAt = startedAt;
/** How many events of the real mouse have reached this document. */
export let mouseEvents = 0;

export function note(one: AgentNote): void {
  if (notes.push(one) > MAX_NOTES) notes = notes.slice(-MAX_NOTES / 2);
}

/** Hands over the notes that have been made since the last call. */
export function takeNotes(): AgentNote[] {
  return notes.splice(0);
}

function onInput(event: Event): void {
  const input: AgentNote = {
    kind: 'input',
    at: performance.timeOrigin + event.timeStamp,
    trusted: event.isTrusted,
  };
  note(input);
  if (event.isTrusted && event instanceof MouseEvent) mouseEvents++;
  // Added only now, so that it comes after all of the app's own listeners.
  const onHandled = (bubbled: Event): void => {
    if (bubbled === event) input.handledAt = now();
  };
  addEventListener(event.type, onHandled, { once: true, passive: true });
  notifyListeners();
}

function onMilestone(): void {
  note({ kind: 'milestone', at: now(), top });
  notifyListeners();
}

function onUrlChange(): void {
  // Lightpanda changes `location` only after the event.
  const url = navigation?.currentEntry?.url ?? location.href;
  if (url === href) return;
  href = url;
  urlChangedAt = now();
  onMilestone();
}

/** Safe to repeat, as it must be after `document.open()`, which removes all listeners. */
export function listen(): void {
  const early = { capture: true, passive: true };
  for (const type of INPUTS) addEventListener(type, onInput, early);
  for (const type of RESTYLES) addEventListener(type, notifyListeners, early);
  // Images, styles and frames: their load events reach the document, but not the window.
  document.addEventListener('load', notifyListeners, early);
  addEventListener('DOMContentLoaded', onMilestone);
  addEventListener('load', onMilestone);
  navigation?.addEventListener('currententrychange', onUrlChange);
}
