// The answers that a journey fixes.
import type { Answer, AnswerOptions, Answers } from '../api/person.ts';
import type { PageQuestion } from './page/protocol.ts';
import { listed, quoted } from './view.ts';

/** Text as it is compared: without case, odd spaces, or the curls that editors put on quotation marks. */
export function normalized(text: string): string {
  return text
    .normalize('NFKC')
    .replace(/[‘’]/g, "'")
    .replace(/[“”]/g, '"')
    .replace(/\s+/g, ' ')
    .trim()
    .toLowerCase();
}

export function containsText(text: string, wanted: string | RegExp): boolean {
  return typeof wanted === 'string'
    ? normalized(text).includes(normalized(wanted))
    : text.search(wanted) >= 0;
}

/** `q1` is not in "q10", nor `age` in "page". Scripts that have no spaces have no such edges. */
function hasWords(text: string, words: string): boolean {
  const escaped = normalized(words).replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  return new RegExp(escaped.replace(/^(?=\w)/, '\\b').replace(/(?<=\w)$/, '\\b')).test(normalized(text));
}

export class Overrides {
  private readonly all: [string, Answers[string]][];
  private readonly unmet: Set<string>;
  private readonly asked = new Set<string>();
  private lastChoice: string | undefined;

  constructor({ answers = {}, ifAsked = {} }: AnswerOptions) {
    this.all = [...Object.entries(ifAsked), ...Object.entries(answers)];
    this.unmet = new Set(Object.keys(answers));
    for (const [words, answer] of this.all) {
      if (words.trim() === '') throw new TypeError('An answer needs some words of its question');
      // Most often a column that the data file does not have.
      if (answer === undefined) throw new TypeError(`The answer for ${quoted(words)} is undefined`);
    }
  }

  /** Undefined where the answer is left to chance. Of several keys that fit the question, the longest wins. */
  answerTo(question: PageQuestion): Answer | undefined {
    const { text, name, kind } = question;
    // The field that "Other" brings up often has the words of its question, whose answer is not meant for it.
    const isForOther = kind === 'text' && text === this.lastChoice;
    this.lastChoice = kind === 'text' ? undefined : text;
    this.asked.add(text || name);
    const [words, answer] =
      this.all
        .filter(([given]) => given === name || (!isForOther && hasWords(text, given)))
        .sort(([a], [b]) => b.length - a.length)[0] ?? [];
    if (words !== undefined) this.unmet.delete(words);
    const choices = 'choices' in question ? question.choices.map(({ label }) => label) : [];
    return typeof answer === 'function' ? answer({ text, name, choices }) : answer;
  }

  checkAllMet(): void {
    if (this.unmet.size === 0) return;
    throw new Error(
      `No question took the answer for ${listed([...this.unmet])}. Correct the words, or move it to ifAsked if not everyone is asked. The questions were: ${listed([...this.asked])}`,
    );
  }
}
