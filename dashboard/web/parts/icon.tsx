import type { ComponentChildren, JSX } from 'preact';
import { useState } from 'preact/hooks';
import { formatCount } from '../../../runner/core/format.ts';
import { Prose } from './prose.tsx';

export type Tone = 'good' | 'bad' | 'warn' | 'live' | 'plain';

const ICONS: Record<Tone, string> = {
  good: 'M3 8.5l3.5 3.5L13 4.5',
  bad: 'M4 4l8 8M12 4l-8 8',
  warn: 'M8 1.5l7 13H1zM8 6.5v3M8 12v.1',
  live: 'M5 3.5v9L12.5 8z',
  plain: 'M4 8h8',
};

/** Each tone has a shape, so that none rests on colour. Without a label, the words beside it say the same. */
export function Icon({ tone, label }: { tone: Tone; label?: string }): JSX.Element {
  return (
    <svg class={`icon ${tone}`} viewBox="0 0 16 16" role="img" aria-label={label} aria-hidden={!label}>
      <path d={ICONS[tone]} />
    </svg>
  );
}

/** A verdict in a word. */
export function Badge({ tone, children }: { tone: Tone; children: ComponentChildren }): JSX.Element {
  return (
    <span class={`badge ${tone}`}>
      <Icon tone={tone} />
      {children}
    </span>
  );
}

export function Notice({ tone, children }: { tone: Tone; children: ComponentChildren }): JSX.Element {
  return (
    <div class={`notice ${tone}`}>
      <Icon tone={tone} />
      <div>{children}</div>
    </div>
  );
}

/** How many sentences are shown at first. More would push the numbers off the screen. */
const FIRST_SENTENCES = 2;

/** Of a long list, the first few and a button for the rest. All are printed. */
export function Paragraphs({ sentences }: { sentences: string[] }): JSX.Element {
  const [isOpen, setOpen] = useState(false);
  const rest = sentences.length - FIRST_SENTENCES;
  const isLong = rest > 1;
  return (
    <>
      {sentences.map((sentence, index) => (
        <p key={index} class={isLong && !isOpen && index >= FIRST_SENTENCES ? 'folded' : undefined}>
          <Prose text={sentence} />
        </p>
      ))}
      {isLong && (
        <button type="button" class="disclosure rest" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
          {formatCount(rest)} more
        </button>
      )}
    </>
  );
}

/** Draws nothing when there are none. */
export function Sentences({ tone, sentences }: { tone: Tone; sentences: string[] }): JSX.Element | null {
  if (sentences.length === 0) return null;
  return (
    <Notice tone={tone}>
      <Paragraphs sentences={sentences} />
    </Notice>
  );
}
