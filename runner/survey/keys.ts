// Reads from a page's words which keys it asks for, as in "Press F for a word, J for a non-word". Nothing here touches the page.

const ASKS = /\b(press(ing)?|hit|push|tap|strike|use the .{1,40} keys?)\b/i;
const FORBIDS = /\b(not|never|don.t) (press|hit|push|tap|strike)\b/i;
const TO_GO_ON =
  /\bto (continue|begin|start|proceed|advance|go on|move on|finish|complete|end|exit|submit)\b|\bwhen (you are |you.re )?ready\b/i;
const TO_FINISH = /\bto (finish|complete|end|exit|submit)\b/i;

/** Playwright's names for the keys that a page calls by a word. */
const NAMED: [RegExp, string][] = [
  [/\bany (key|button on)\b|\bspace ?bar\b|(press|hit|the|or) ["'“‘<[]?space\b/i, 'Space'],
  [/(press|hit|the|or) ["'“‘<[]?(enter|return)\b/i, 'Enter'],
  ...['Left', 'Right', 'Up', 'Down'].map((side): [RegExp, string] => [
    new RegExp(`\\b${side}( (or|and) (the )?\\w+)? arrow|\\barrow ${side}\\b`, 'i'),
    `Arrow${side}`,
  ]),
  [/←/, 'ArrowLeft'],
  [/→/, 'ArrowRight'],
];

/** A letter or a digit that stands alone, with the word before it and what follows. */
const SINGLE = /(?<=(?:^|\s)(\S*)\s|\/)(["'“‘<[(]?)([a-z\d])(?:["'”’>\])]|(?![\w'’%-]|[.,]\d))(?=(.{0,8}))/gi;

function singleKeysIn(sentence: string): string[] {
  return [...sentence.matchAll(SINGLE)].flatMap(([, before = '', quote, key = '', after = '']) => {
    const isNamedAsKey =
      quote !== '' || /^ key/i.test(after) || (/^(letter|key)$/i.test(before) && key !== 'a');
    const isInList = /^(press|hit|push|tap|or|and|)$|[,;]$/i.test(before);
    // "a" and "I" are words too, and a number may count something.
    const isFollowedAsKey = /^( (for|if|or|and|to|when)\b|[,.;/]|$)/i.test(after);
    const endsList = before === 'or' && key !== 'a';
    const isPlain = /[aI\d]/.test(key)
      ? endsList || (isInList && isFollowedAsKey)
      : isInList || isFollowedAsKey;
    const isArticle = key === 'a' && quote === '' && before.toLowerCase() !== 'the' && /^ key/i.test(after);
    return (isNamedAsKey || isPlain) && !isArticle ? key.toLowerCase() : [];
  });
}

function keysIn(sentence: string): string[] {
  const from = sentence.search(ASKS);
  if (from < 0 || FORBIDS.test(sentence)) return [];
  const request = sentence.slice(from);
  const named = NAMED.flatMap(([words, key]) => (words.test(request) ? key : []));
  const keys = [...singleKeysIn(request), ...named];
  return keys.length === 0 && /^\w+ a key\b/i.test(request) ? ['Space'] : keys;
}

export interface KeyRequest {
  /** The key that only leads on, as in "Press any key to begin". */
  onward: string | undefined;
  /** Whether that key is said to end the study. */
  finishes: boolean;
  /** The keys that are answers. */
  answers: string[];
}

/** Longer text is no instruction. */
const MAX_SENTENCE = 400;

export function keysAskedBy(lines: string[]): KeyRequest {
  const sentences = lines
    .filter((line) => ASKS.test(line))
    .flatMap((line) => line.split(/(?<=[.!?])\s+/))
    .filter(({ length }) => length <= MAX_SENTENCE);
  const onward = sentences.findLast((one) => TO_GO_ON.test(one) && keysIn(one).length > 0);
  const [first, ...others] = keysIn(onward ?? '');
  return {
    // Of "the left arrow to go back, or the right arrow to continue".
    onward: others.includes('ArrowRight') ? 'ArrowRight' : first,
    finishes: TO_FINISH.test(onward ?? ''),
    answers: [...new Set(sentences.flatMap((one) => (TO_GO_ON.test(one) ? [] : keysIn(one))))],
  };
}
