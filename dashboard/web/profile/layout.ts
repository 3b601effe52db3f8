// Where each call stands in the flame graph.
import type { ProfileFrame } from '../../../runner/core/probes.ts';

export interface Box {
  frame: ProfileFrame;
  /** The path to this box from the root, by the children's positions. */
  path: string;
  depth: number;
  /** Fractions of the graph's width. */
  left: number;
  width: number;
}

/** A narrower box could not be seen or hit. Zooming in brings it out. */
const MIN_WIDTH = 0.002;

export const ROOT = '0';

function parentOf(path: string): string {
  return path.replace(/\.\d+$/, '');
}

/** The call at `zoom` and its callers fill the width. Each row's boxes are in order from the left. */
export function layOut(root: ProfileFrame, zoom: string): [Box, ...Box[]] {
  const boxes: Box[] = [];
  const place = (box: Box): void => {
    boxes.push(box);
    const isCaller = zoom.startsWith(`${box.path}.`);
    let { left } = box;
    for (const [index, frame] of box.frame.children.entries()) {
      const path = `${box.path}.${index}`;
      const width = isCaller
        ? Number(`${zoom}.`.startsWith(`${path}.`))
        : (box.width * frame.ms) / box.frame.ms;
      if (width >= MIN_WIDTH) place({ frame, path, depth: box.depth + 1, left, width });
      left += width;
    }
  };
  place({ frame: root, path: ROOT, depth: 0, left: 0, width: 1 });
  return boxes as [Box, ...Box[]];
}

/** Where an arrow key leads; undefined for any other key. */
export function neighbour(boxes: Box[], from: Box, key: string): Box | undefined {
  const row = boxes.filter(({ depth }) => depth === from.depth);
  switch (key) {
    case 'ArrowUp':
      return boxes.find(({ path }) => path === parentOf(from.path));
    case 'ArrowDown':
      return boxes.find(({ path }) => path.startsWith(`${from.path}.`)) ?? from;
    case 'ArrowLeft':
      return row[row.indexOf(from) - 1] ?? from;
    case 'ArrowRight':
      return row[row.indexOf(from) + 1] ?? from;
    default:
      return undefined;
  }
}
