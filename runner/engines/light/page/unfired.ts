// Notes the events that a page may be waiting for, and that never come with nothing animated or played.
import { declares } from './styles.ts';

const MOVES = {
  transitionend: declares(/(^|[;\s])transition(-duration)?:\s*(?!none|0s?\b)\S/),
  animationend: declares(/(^|[;\s])animation(-name)?:\s*(?!none)\S/),
};
type EndEvent = keyof typeof MOVES;

/** By event: the elements that are listened to. */
const awaited = { transitionend: new Set<Element>(), animationend: new Set<Element>() };
let hasPlayed = false;

function listenedTo(type: string): Set<Element> | undefined {
  return Object.hasOwn(awaited, type) ? awaited[type as EndEvent] : undefined;
}

export function watchForUnfired(): void {
  const { prototype: events } = EventTarget;
  const add = Reflect.get(events, 'addEventListener');
  const remove = Reflect.get(events, 'removeEventListener');
  const play = Reflect.get(HTMLMediaElement.prototype, 'play');
  Element.prototype.addEventListener = function (this: Element, ...given: Parameters<typeof add>): void {
    listenedTo(given[0])?.add(this);
    add.apply(this, given);
  };
  Element.prototype.removeEventListener = function (
    this: Element,
    ...given: Parameters<typeof remove>
  ): void {
    listenedTo(given[0])?.delete(this);
    remove.apply(this, given);
  };
  HTMLMediaElement.prototype.play = function (this: HTMLMediaElement): Promise<void> {
    hasPlayed = true;
    return play.call(this);
  };
}

/** The name of such an event. A framework's root listens to all events, and counts only if it moves itself. */
export function unfiredEvent(): string | null {
  if (hasPlayed || document.querySelector('audio[autoplay], video[autoplay]:not([loop])')) return 'ended';
  const types = Object.keys(MOVES) as EndEvent[];
  return types.find((type) => [...awaited[type]].some(MOVES[type])) ?? null;
}
