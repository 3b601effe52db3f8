import type { JSX } from 'preact';
import { useMemo, useRef, useState } from 'preact/hooks';
import type { ProfileFrame } from '../../../runner/core/probes.ts';
import { formatMs } from '../../../runner/core/format.ts';
import { layOut, neighbour, ROOT, type Box } from './layout.ts';
import { formatShare, ownerText } from './owner.tsx';

const ROW_PX = 20;
/** A narrower box has no room for a word. */
const MIN_LABELLED = 0.015;

function describe({ frame, path }: Box, root: ProfileFrame): string {
  const where = path === ROOT ? [] : [frame.location, ownerText(frame.owner)].filter(Boolean);
  return [frame.name, `${formatShare((100 * frame.ms) / root.ms)}, ${formatMs(frame.ms)}`, ...where].join(
    ' · ',
  );
}

/** Callers stand above what they call. It is one stop for Tab, and the arrow keys move within it. */
export function Flame({ tree }: { tree: ProfileFrame }): JSX.Element {
  const [zoom, setZoom] = useState(ROOT);
  const [focused, setFocused] = useState(ROOT);
  const [pointed, setPointed] = useState<string>();
  const [sought, setSought] = useState('');
  const graph = useRef<HTMLDivElement>(null);
  const boxes = useMemo(() => layOut(tree, zoom), [tree, zoom]);
  const boxAt = (wanted: string | undefined): Box | undefined => boxes.find(({ path }) => path === wanted);
  const current = boxAt(focused) ?? boxes[0];

  const focus = (path: string): void => {
    setPointed(undefined);
    graph.current?.querySelector<HTMLElement>(`[data-path="${path}"]`)?.focus();
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.key === 'Escape') {
      setZoom(ROOT);
      focus(ROOT);
      return;
    }
    const next = neighbour(boxes, current, event.key);
    if (!next) return;
    event.preventDefault();
    focus(next.path);
  };
  const matches = ({ name, location, owner }: ProfileFrame): boolean =>
    `${name} ${location} ${owner.name}`.toLowerCase().includes(sought.trim().toLowerCase());

  return (
    <div class="flame">
      <div class="flame-bar">
        <code>{describe(boxAt(pointed) ?? current, tree)}</code>
        <input
          type="search"
          aria-label="Find a function, file or owner"
          placeholder="Find"
          value={sought}
          onInput={(event) => setSought(event.currentTarget.value)}
        />
      </div>
      <div class="flame-view">
        <div
          ref={graph}
          role="group"
          aria-label="Flame graph"
          style={{ height: `${ROW_PX * (1 + Math.max(...boxes.map(({ depth }) => depth)))}px` }}
          onKeyDown={onKeyDown}
          onPointerLeave={() => setPointed(undefined)}
        >
          {boxes.map((box) => (
            <button
              key={box.path}
              type="button"
              class={matches(box.frame) ? undefined : 'faint'}
              data-path={box.path}
              data-owner={box.frame.owner.kind}
              tabIndex={box === current ? 0 : -1}
              aria-label={describe(box, tree)}
              style={{
                top: `${ROW_PX * box.depth}px`,
                left: `${100 * box.left}%`,
                width: `${100 * box.width}%`,
              }}
              onClick={() => setZoom(box.path)}
              onFocus={() => setFocused(box.path)}
              onPointerEnter={() => setPointed(box.path)}
            >
              {box.width >= MIN_LABELLED && box.frame.name}
            </button>
          ))}
        </div>
      </div>
      <p class="note">Width is time. A click or Enter zooms in, Escape zooms out, and the arrow keys move.</p>
    </div>
  );
}
