// A log of the document's recent changes, so that the time of a state can be worked out afterwards.

import { now } from '../../core/page-time.ts';

export interface Change {
  at: number;
  /** Not read until needed: reading a record makes a wrapper object for each of its nodes. */
  records: MutationRecord[];
}

const MAX_RECORDS = 5000;
const EVERYTHING = { subtree: true, childList: true, attributes: true, characterData: true };

export const startedAt = now();
export const log = { changes: [] as Change[], forgottenUntil: 0 };
/** Called on every change, and on every event that may have changed how the page looks. */
export const listeners = new Set<() => void>();
const observedSince = new WeakMap<Node, number>([[document, 0]]);
let recordCount = 0;

export function notifyListeners(): void {
  for (const listener of listeners) listener();
}

const observer = new MutationObserver((records) => {
  log.changes.push({ at: now(), records });
  recordCount += records.length;
  if (recordCount > MAX_RECORDS) {
    let forgotten = 0;
    for (; recordCount > MAX_RECORDS / 2 && forgotten < log.changes.length - 1; forgotten++) {
      recordCount -= log.changes[forgotten]?.records.length ?? 0;
    }
    log.forgottenUntil = log.changes.splice(0, forgotten).at(-1)?.at ?? log.forgottenUntil;
  }
  notifyListeners();
});
observer.observe(document, EVERYTHING);

/** An observer does not see into shadow roots, and nothing announces a new one. */
export function observeShadowRoots(root: Document | ShadowRoot = document): void {
  for (const element of root.querySelectorAll('*')) {
    const shadowRoot = builtIn(element, 'shadowRoot');
    if (!shadowRoot) continue;
    if (!observedSince.has(shadowRoot)) {
      observedSince.set(shadowRoot, now());
      observer.observe(shadowRoot, EVERYTHING);
    }
    observeShadowRoots(shadowRoot);
  }
}

export function wasObservedAt(node: Node, at: number): boolean {
  return (observedSince.get(node.getRootNode()) ?? Infinity) <= at;
}

/** A property as the DOM defines it. On a form, a field of the same name hides it, and would lead a walk in circles. */
export function builtIn<Of extends Node, Name extends keyof Of>(node: Of, name: Name): Of[Name] {
  return node instanceof HTMLFormElement
    ? Reflect.get(HTMLElement.prototype as Node as Of, name, node)
    : node[name];
}

/** A node and all that contains it, through slots and shadow roots. */
export function ancestorsOf(node: Node): Set<Node> {
  const nodes = new Set<Node>();
  for (let at: Node | null = node; at;) {
    nodes.add(at);
    const slot: Node | null | undefined =
      at instanceof Element ? builtIn(at, 'assignedSlot') : (at as Text).assignedSlot;
    at = slot ?? builtIn(at, 'parentNode') ?? (at instanceof ShadowRoot ? at.host : null);
  }
  return nodes;
}
