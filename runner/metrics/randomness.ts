// How much a word looks like the output of a random generator.

/**
 * Row `a`, column `b` is 4 + log2(how often the pair "ab" comes by chance / how often it comes in words), kept within 0 to 9.
 * It was counted over 11,000 words of technical English and of translations.
 */
const PAIRS = [
  '63237636374131937121445646', // a
  '36763889479378479447499969', // b
  '28472892393479177352498967', // c
  '36551666279566359435467969', // d
  '24213336465231535002545356', // e
  '49893499399498399566599959', // f
  '47672754489564469346487968', // g
  '37782999399667389564688969', // h
  '34233337775330247322739583', // i
  '69995999799999699959699999', // j
  '57773778497686579746688979', // k
  '26641667186276259744468939', // l
  '25872889298647339757489979', // m
  '25222416275554347521457958', // n
  '54336547475320439133243668', // o
  '28762875398378349243498979', // p
  '99999999999899999999499999', // q
  '15440656184534258323457948', // r
  '36351563285455337521365858', // s
  '26460673189456269223386838', // t
  '44453659486342649333789798', // u
  '49892998399979599988798989', // v
  '48894985499685589558999989', // w
  '79685898599889859984999989', // x
  '56665677588555549646897988', // y
  '59994999699898799989899987', // z
];
const EVEN = 4;
const LETTER_A = 'a'.charCodeAt(0);

/** From this score a word looks random: 84% of random strings of eight letters reach it, and 2% of the names of files in packages. */
export const RANDOM = 6;

function scoreOfPair(pair: string): number {
  if (/^\d[a-z]$/i.test(pair)) return 4;
  if (!/^[a-z]{2}$/i.test(pair)) return 0;
  // A camel-cased name may join any two letters.
  if (/^[a-z][A-Z]$/.test(pair)) return 2;
  const lower = pair.toLowerCase();
  return Number(PAIRS[lower.charCodeAt(0) - LETTER_A]?.[lower.charCodeAt(1) - LETTER_A]) - EVEN;
}

/** The log2 of the odds that the word is random and not a name: -16 for `dictator`, and 13 for `aazszdic`. */
export function randomnessOf(word: string): number {
  let score = 0;
  for (let at = 1; at < word.length; at++) score += scoreOfPair(word.slice(at - 1, at + 1));
  return score;
}
