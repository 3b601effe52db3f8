// What every page has: a header, a bar that stays in view, and sections.
import type { ComponentChildren, JSX } from 'preact';
import { useEffect } from 'preact/hooks';
import { formatCount } from '../../../runner/core/format.ts';

export interface Link {
  label: string;
  href: string;
}

interface PageHeaderProps {
  title: string;
  about: string;
  /** Put before the title in the browser's tab. */
  state?: string;
  /** The pages that lead to this one, the outermost first. */
  back?: Link[];
  children?: ComponentChildren;
}

function Brand(): JSX.Element {
  return (
    <span class="brand">
      <svg viewBox="0 0 32 32" aria-hidden="true">
        <rect width="32" height="32" rx="8" fill="#fbbf24" />
        <g fill="#1c1917">
          <rect x="5" y="9" width="22" height="13" rx="3" />
          <circle cx="11" cy="22.5" r="3" stroke="#fbbf24" />
          <circle cx="21" cy="22.5" r="3" stroke="#fbbf24" />
        </g>
        <path d="M8 14h4m2 0h4m2 0h4" stroke="#fbbf24" stroke-width="4" />
      </svg>
      busload
    </span>
  );
}

export function PageHeader({ title, about, state, back = [], children }: PageHeaderProps): JSX.Element {
  useEffect(() => {
    document.title = [state, title, 'busload'].filter(Boolean).join(' · ');
  }, [state, title]);
  return (
    <header class="top">
      <Brand />
      {back.map(({ label, href }) => (
        <a key={href} class="button" href={href}>
          ← {label}
        </a>
      ))}
      <div class="run">
        <h1 title={title}>{title}</h1>
        <p class="note" title={about}>
          {about}
        </p>
      </div>
      {children}
    </header>
  );
}

export interface Section {
  name: string;
  /** Shown beside the name, if above zero. */
  faults?: number;
  /** It takes the page's whole width, and its name is not drawn. */
  isWide?: boolean;
  content: ComponentChildren;
}

/** Scrolls to the element with this id, and lets the keyboard go on from there. */
export function goTo(id: string): void {
  const target = document.getElementById(id)!;
  target.focus({ preventScroll: true });
  if (target.matches('.section:first-child')) scrollTo(0, 0);
  else scrollBy(0, target.getBoundingClientRect().top - document.querySelector('.bar')!.clientHeight);
}

const idOf = (name: string): string => `section-${name}`;

/** A phone has no room for the buttons, and gets the list. */
function Contents({ sections }: { sections: Section[] }): JSX.Element {
  function choose({ currentTarget: list }: { currentTarget: HTMLSelectElement }): void {
    goTo(idOf(list.value));
    list.value = '';
  }
  return (
    <nav aria-label="Sections">
      {sections.map(({ name, faults }) => (
        <button key={name} type="button" onClick={() => goTo(idOf(name))}>
          {name} {!!faults && <span class="count">{formatCount(faults)}</span>}
        </button>
      ))}
      <select aria-label="Go to a section" onChange={choose}>
        <option value="">Go to…</option>
        {sections.map(({ name }) => (
          <option key={name}>{name}</option>
        ))}
      </select>
    </nav>
  );
}

/** One long page, which searches and prints as a whole. `tools` go into the bar. */
export function Sections({
  sections,
  tools,
}: {
  sections: (Section | false | undefined)[];
  tools?: ComponentChildren;
}): JSX.Element {
  const present = sections.filter((section) => !!section);
  return (
    <>
      <div class="bar" tabIndex={-1}>
        {present.length > 1 && <Contents sections={present} />}
        {tools}
      </div>
      <div>
        {present.map(({ name, isWide, content }) => (
          <div key={name} id={idOf(name)} class={`section ${isWide ? 'whole' : ''}`} tabIndex={-1}>
            <h2 class={isWide ? 'unseen' : undefined}>{name}</h2>
            <div class="blocks">{content}</div>
          </div>
        ))}
      </div>
    </>
  );
}

/** A page that has nothing to show yet, or says why it never will. */
export function Waiting({ text, error, back }: { text: string; error?: string; back?: Link[] }): JSX.Element {
  return (
    <main>
      <PageHeader title={error ? 'This cannot be shown' : text} about="" back={back} />
      <p class="empty" role="status">
        {error ?? text}
      </p>
    </main>
  );
}
