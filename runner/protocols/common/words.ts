// The words in the name of an app's message or event.

/** A longer text is no name. */
const MAX_LENGTH = 100;
/** Words that begin alike for this long are forms of one word, as `save`, `saved` and `saving` are. */
const STEM_LENGTH = 3;

/** `answer:saveFailed` and `ANSWER_SAVE_FAILED` both give `answer`, `save` and `failed`. */
export function wordsOf(name: string | undefined): string[] {
  const words = name?.slice(0, MAX_LENGTH).match(/[A-Z]+(?![a-z])|[A-Z]?[a-z]+/g) ?? [];
  return words.map((word) => word.toLowerCase());
}

function stemOf(word: string): string {
  const stem = word.replace(/(ing|ed|e|s)$/, '');
  return stem.length < STEM_LENGTH ? word : stem;
}

/** Whether the second name has every word of the first, as `answerSaved` has those of `save_answer`. */
export function repeatsName(name: string | undefined, other: string | undefined): boolean {
  if (name === undefined || other === undefined) return false;
  if (other.startsWith(name)) return true;
  const stems = wordsOf(name).map(stemOf);
  const others = wordsOf(other).map(stemOf);
  return stems.length > 0 && stems.every((stem) => others.includes(stem));
}
