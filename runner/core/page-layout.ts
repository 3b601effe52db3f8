// How the survey's reader learns where an element is, in a page that has no layout.

/** The key under which a light user's agent puts its function on `window`. */
export const HAS_ROOM = Symbol.for('busload.hasRoom');

export type HasRoom = (element: Element) => boolean;
