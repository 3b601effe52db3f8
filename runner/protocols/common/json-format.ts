// What a visit's evidence keeps of the messages of an app that has no fixed vocabulary.
import type { Scrub } from '../../redaction/scrub.ts';
import { isObject, parseJson, shapeOf } from '../../redaction/shapes.ts';

/** Stands for a message that is too long to hold. */
export function outlineOf(text: string): string {
  return JSON.stringify({ omitted: text.length });
}

/** The shape of a JSON text. Of any other text, only its length. If it `mayBeTable`, its own keys are doubted as nested ones are. */
export function shapeOfJson(text: string, scrubKey: Scrub, mayBeTable = false): string {
  const value = parseJson(text);
  if (typeof value !== 'object' || value === null) return `(${text.length} characters)`;
  const isOutline = isObject(value) && typeof value.omitted === 'number' && Object.keys(value).length === 1;
  return isOutline
    ? `(${value.omitted as number} characters)`
    : JSON.stringify(shapeOf(value, scrubKey, 0, mayBeTable));
}
