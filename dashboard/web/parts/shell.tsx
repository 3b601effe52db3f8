// What every page has around its cards.
import type { ComponentChildren, JSX } from 'preact';
import { useEffect } from 'preact/hooks';
import { linkTo } from '../data/hooks.ts';

interface PageHeaderProps {
  title: string;
  about: string;
  /** Put before the title in the browser's tab. */
  state?: string;
  /** Whether there is a list of runs to go back to. */
  hasList?: boolean;
  children?: ComponentChildren;
}

export function PageHeader({ title, about, state, hasList, children }: PageHeaderProps): JSX.Element {
  useEffect(() => {
    document.title = [state, title, 'busload'].filter(Boolean).join(' · ');
  }, [state, title]);
  return (
    <header class="top">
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
      {hasList && (
        <a class="button back" href={linkTo({})}>
          ← All runs
        </a>
      )}
      <div class="run">
        <h1 title={title}>{title}</h1>
        <p class="note">{about}</p>
      </div>
      {children}
    </header>
  );
}

export interface PageSection {
  name: string;
  /** Shown beside the name, if above zero. */
  faults?: number;
  content: ComponentChildren;
}

function goTo(name: string): void {
  const part = document.getElementById(`part-${name}`);
  part?.focus({ preventScroll: true });
  if (part?.previousElementSibling) part.scrollIntoView();
  else scrollTo(0, 0);
}

/** One long page, which searches and prints as a whole, under a bar that stays in view. `aside` goes into the bar. */
export function PageSections({
  parts,
  aside,
}: {
  parts: (PageSection | false | undefined)[];
  aside?: ComponentChildren;
}): JSX.Element {
  const present = parts.filter((part) => !!part);
  return (
    <>
      <div class="bar">
        <nav aria-label="Parts of the page">
          {present.map(({ name, faults }) => (
            <button key={name} type="button" onClick={() => goTo(name)}>
              {name} {!!faults && <span class="count">{faults.toLocaleString('en-US')}</span>}
            </button>
          ))}
        </nav>
        {aside}
      </div>
      <div class="parts">
        {present.map(({ name, content }) => (
          <div key={name} id={`part-${name}`} class="part" tabIndex={-1}>
            {content}
          </div>
        ))}
      </div>
    </>
  );
}

/** A page that has nothing to show yet, or says why it never will. */
export function Waiting({
  text,
  error,
  hasList,
}: {
  text: string;
  error?: string;
  hasList?: boolean;
}): JSX.Element {
  return (
    <main>
      <PageHeader title={error ? 'This cannot be shown' : text} about="" hasList={hasList} />
      <p class="card empty" role="status">
        {error ?? text}
      </p>
    </main>
  );
}
