// What a reader has done to a list outlasts a visit to another page, and a reload, for as long as the tab is open.
import type { JSX } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';

function read<Value>(key: string): Value | undefined {
  return (JSON.parse(sessionStorage.getItem(key) ?? 'null') as Value | null) ?? undefined;
}

export function useKeptState<Value>(key: string, first: Value): [Value, (value: Value) => void] {
  const [value, setValue] = useState(() => read<Value>(key) ?? first);
  function keep(next: Value): void {
    sessionStorage.setItem(key, JSON.stringify(next ?? null));
    setValue(next);
  }
  return [value, keep];
}

interface Place {
  top: number;
  /** The link that had the focus. */
  href?: string | null;
}

/** Goes back to where the reader left this page, which must have its full length when it is first drawn. */
export function KeptPlace({ page, children }: { page: string; children: JSX.Element }): JSX.Element {
  const key = `place ${page}`;
  useLayoutEffect(() => {
    const { top = 0, href } = read<Place>(key) ?? {};
    [...document.links].find((link) => link.getAttribute('href') === href)?.focus({ preventScroll: true });
    scrollTo(0, top);
    const { hash } = location;
    function keep(): void {
      // On the way to another page the browser may scroll for that one.
      if (location.hash !== hash) return;
      const place: Place = { top: scrollY, href: document.activeElement?.getAttribute('href') ?? undefined };
      sessionStorage.setItem(key, JSON.stringify(place));
    }
    const events = ['scroll', 'focusin', 'click'];
    for (const event of events) addEventListener(event, keep);
    return () => events.forEach((event) => removeEventListener(event, keep));
  }, [key]);
  return children;
}
