// Gives sentences that differ only in a value as one, with a count.
import { listFirst } from './format.ts';
import { getOrCreate } from './maps.ts';

/** A word with a digit, a path, or a field such as `json.rt`. What is in quotes is a name, and tells sentences apart. */
const VALUE = /\d|\/\w|\w\.\w/;
const WORD = /"[^"]*"|\S+/g;
const COUNT = / \(\d+ like this; the others have .*\)$/;

function isValue(word: string): boolean {
  return !word.startsWith('"') && VALUE.test(word);
}

/** Equal for sentences that differ only in their values, or in the count that `foldRepeated` gave them. */
export function likenessOf(sentence: string): string {
  return sentence.replace(COUNT, '').replace(WORD, (word) => (isValue(word) ? '#' : word));
}

function differenceOf(sentence: string, first: string): string {
  const known = first.match(WORD) ?? [];
  const words = (sentence.match(WORD) ?? []).filter((word, index) => word !== known[index]);
  return words.map((word) => word.replace(/[.,:;]$/, '')).join(' ');
}

/** The first sentence of each likeness, with how many there were and what the next few have instead. */
export function foldRepeated(sentences: Iterable<string>): string[] {
  const groups = new Map<string, string[]>();
  for (const sentence of new Set(sentences))
    getOrCreate(groups, likenessOf(sentence), () => []).push(sentence);
  return [...groups.values()].map(([first = '', ...others]) => {
    if (others.length === 0) return first;
    const differences = others.slice(0, 4).map((other) => differenceOf(other, first));
    return `${first} (${others.length + 1} like this; the others have ${listFirst(differences)})`;
  });
}
