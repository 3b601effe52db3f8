// Reads the manual: its pages, their examples, command lines and links.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './cli.ts';

const FENCE = /^( *)```(\w*).*\n([^]*?)^\1```$/gm;

export const PAGES = [
  'README.md',
  'CONTRIBUTING.md',
  'CHANGELOG.md',
  'fixtures/survey/README.md',
  ...readdirSync(join(ROOT, 'docs'), { recursive: true }).map((name) => `docs/${name}`.replaceAll('\\', '/')),
]
  .filter((path) => path.endsWith('.md'))
  .map((path) => {
    const text = readFileSync(join(ROOT, path), 'utf8');
    const blocks = [...text.matchAll(FENCE)].map(({ 2: language = '', 3: code = '', index }) => ({
      language,
      code,
      line: text.slice(0, index).split('\n').length,
      /** A first line such as `// survey.ts` names the file. */
      file: /^\/\/ ([\w./-]+\.[cm]?[jt]s)\b/.exec(code)?.[1],
    }));
    return { path, blocks, prose: text.replace(FENCE, '') };
  });

/** The words after each `busload` that begins a command in shell text. */
export function commandLines(shell: string): string[][] {
  const starts = /(?:^\s*(?:- )?(?:run: |\$ )?(?:\w+=\S+ )*|&& |; |npx )busload (.*)/gm;
  return [...shell.replace(/\\\n/g, ' ').matchAll(starts)].map(([, rest = '']) => {
    const words = rest.match(/(?:'[^']*'|"[^"]*"|[^\s'"])+/g) ?? [];
    const end = words.findIndex((word) => /^(#|\||&|>|2>|;)/.test(word));
    return words
      .slice(0, end < 0 ? undefined : end)
      .map((word) => word.replace(/'([^']*)'|"([^"]*)"/g, '$1$2'));
  });
}

/** As GitHub makes them. */
export function anchorsOf(prose: string): string[] {
  return [...prose.matchAll(/^#+ (.*)$/gm)].map(([, title = '']) =>
    title
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, '')
      .replaceAll(' ', '-'),
  );
}
