// Lays expressions out in lines of a readable length.
import { isVariable, type Code, type Bracketed, type Variable } from './code.ts';

export const WIDTH = 110;

export type Namer = (variable: Variable) => string;

function partsOf(code: Code, name: Namer): (string | Bracketed)[] {
  if (typeof code === 'string') return [code];
  if (Array.isArray(code)) return code.flatMap((part) => partsOf(part, name));
  if (!isVariable(code)) return ['bare' in code ? name(code.bare) : code];
  if (code.isInline) return partsOf(code.value ?? '', name);
  return [code.isPending ? `(await ${name(code)})` : name(code)];
}

/** Turns `name: name` into `name`. */
function shorten(property: string): string {
  return property.replace(/^( *)(?!true|false|null|\d)(\w+): \2(,?)$/, '$1$2$3');
}

export function flat(code: Code, name: Namer): string {
  const text = (part: string | Bracketed): string => {
    if (typeof part === 'string') return part;
    const space = part.open === '{' && part.items.length > 0 ? ' ' : '';
    return (
      part.open + space + part.items.map((item) => shorten(flat(item, name))).join(', ') + space + part.close
    );
  };
  return partsOf(code, name).map(text).join('');
}

/** Breaks the longest list of a line that does not fit, and so on inwards. */
export function layOut(code: Code, indent: string, name: Namer): string[] {
  const whole = indent + flat(code, name);
  const parts = partsOf(code, name);
  const lengths = parts.map((part) =>
    typeof part === 'string' || part.items.length === 0 ? 0 : flat(part, name).length,
  );
  const at = lengths.indexOf(Math.max(...lengths));
  const group = parts[at];
  if (whole.length <= WIDTH || typeof group !== 'object' || group.items.length === 0) return [whole];
  const before = flat(parts.slice(0, at), name) + group.open;
  const after = group.close + flat(parts.slice(at + 1), name);
  const [last, ...more] = partsOf(group.items.at(-1) ?? '', name);
  const head =
    before +
    group.items
      .slice(0, -1)
      .map((item) => `${flat(item, name)}, `)
      .join('');
  // A call's last argument opens on the call's own line.
  if (
    group.open === '(' &&
    typeof last === 'object' &&
    more.length === 0 &&
    flat(last, name).length > head.length / 2 &&
    indent.length + head.length < WIDTH
  )
    return layOut([head, last, after], indent, name);
  return [
    indent + before,
    ...group.items.flatMap((item) => layOut([item, ','], `${indent}  `, name).map(shorten)),
    indent + after,
  ];
}

export function comment(text: string, indent: string): string[] {
  const lines = [''];
  for (const word of text.split(' ')) {
    const last = lines.at(-1) as string;
    // At the start of a comment, a word such as `@ts-nocheck` would be a directive to a tool.
    if (last && indent.length + last.length + word.length + 3 > WIDTH && /^\w/.test(word))
      lines.push(` ${word}`);
    else lines[lines.length - 1] = `${last} ${word}`;
  }
  return lines.map((one) => `${indent}//${one}`);
}
