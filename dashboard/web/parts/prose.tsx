import type { JSX } from 'preact';

/** Bounded, so that a long word from the app can still wrap. */
const FLAG = /(?<!\S)(--[a-z][a-z-]{0,24})/;

/** A sentence whose flags stay whole: a browser would break a line after any of their hyphens. */
export function Prose({ text }: { text: string }): JSX.Element {
  return (
    <>{text.split(FLAG).map((piece, index) => (index % 2 ? <span class="unbroken">{piece}</span> : piece))}</>
  );
}
