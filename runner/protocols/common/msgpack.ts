// A decoder of MessagePack allocates for the length that a list declares, so nested lists can make a small message
// take gigabytes. This check comes first.

/** By first byte, from 0xc4: the bytes that hold a length, and how many bytes follow beside those that it counts. */
// prettier-ignore
const SIZES: readonly (readonly [lengthBytes: number, fixedBytes: number])[] = [
  [1, 0], [2, 0], [4, 0], // bytes
  [1, 1], [2, 1], [4, 1], // extensions
  [0, 4], [0, 8], // floats
  [0, 1], [0, 2], [0, 4], [0, 8], [0, 1], [0, 2], [0, 4], [0, 8], // integers
  [0, 2], [0, 3], [0, 5], [0, 9], [0, 17], // extensions of a fixed size
  [1, 0], [2, 0], [4, 0], // text
  [2, 0], [4, 0], [2, 0], [4, 0], // lists, then maps
];
const FIRST_SIZED = 0xc4;
const FIRST_LIST = 0xdc;
const FIRST_MAP = 0xde;

/** Whether the bytes hold exactly one value, with every item that its lists and maps declare. */
export function isWholeMessagePack(bytes: Uint8Array): boolean {
  let at = 0;
  for (let missing = 1; missing > 0; missing--) {
    if (missing > bytes.length - at) return false;
    const first = bytes[at++] ?? 0;
    const size = SIZES[first - FIRST_SIZED];
    if (size) {
      let length = 0;
      for (let index = 0; index < size[0]; index++) length = length * 256 + (bytes[at++] ?? 0);
      if (first < FIRST_LIST) at += length + size[1];
      else missing += first < FIRST_MAP ? length : 2 * length;
    } else if (first >> 4 === 0x8) missing += 2 * (first & 0xf);
    else if (first >> 4 === 0x9) missing += first & 0xf;
    else if (first >> 5 === 0b101) at += first & 0x1f;
  }
  return at === bytes.length;
}
