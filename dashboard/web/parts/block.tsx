import { type ComponentChildren, createContext, type JSX } from 'preact';
import { useContext } from 'preact/hooks';
import type { Range } from '../../../runner/core/view.ts';
import { formatRange } from './words.ts';

/** The range that the page's numbers are of. While there is one, every block says whether it follows it. */
export const RangeContext = createContext<Range | undefined>(undefined);

interface BlockProps {
  title: string;
  note?: string;
  /** Its numbers are of the whole run, whatever range is chosen. */
  whole?: boolean;
  /** Switches, at the end of the title's line. */
  tools?: ComponentChildren;
  class?: string;
  children: ComponentChildren;
}

/** A table or a chart under its title, within a section of the page. */
export function Block({ title, note, whole, tools, class: name = '', children }: BlockProps): JSX.Element {
  const range = useContext(RangeContext);
  return (
    <section class={`block ${name}`}>
      <header>
        <h3>{title}</h3>
        {range && (
          <span class={`scope ${whole ? '' : 'ranged'}`}>{whole ? 'whole run' : formatRange(range)}</span>
        )}
        {note && <p class="note">{note}</p>}
        {tools && <div class="tools">{tools}</div>}
      </header>
      {/* Focusable, so that a keyboard can scroll it. */}
      <div class="block-body" tabIndex={0}>
        {children}
      </div>
    </section>
  );
}

export type Fact = [label: string, value: ComponentChildren];

export function Facts({ facts }: { facts: Fact[] }): JSX.Element {
  return (
    <dl class="facts">
      {facts.map(([label, value]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}
