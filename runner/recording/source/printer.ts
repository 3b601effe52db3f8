// Prints statements as TypeScript. It names variables, and gets each value out of the step or branch that made it.
import { quote, escapeInvisible, type Code, type Variable } from '../code/code.ts';
import { HELPER_NAMES, isHelper } from '../code/helpers.ts';
import { comment, flat, layOut, WIDTH } from '../code/layout.ts';
import {
  declaredIn,
  everyStatement,
  tally,
  usedIn,
  type BlockStatement,
  type LineStatement,
  type Statement,
} from './statements.ts';

const RESERVED = new Set(
  `logIn process crypto left one message
  randomInt encodeURIComponent decodeURIComponent atob btoa arguments await break case catch class const continue debugger default delete
  do else enum eval export extends false finally for function if implements import in instanceof interface let new null
  package private protected public return static super switch this throw true try typeof undefined var void while with
  yield exports require module JSON URL`.split(/\s+/),
);

export class Printer {
  private readonly names = new Map<Variable, string>();
  private readonly taken: Set<string>;
  private uses = new Map<Variable, number>();
  /** Made in a branch and needed after it, so declared with `let` at the top. */
  private hoisted = new Set<Variable>();

  /** No variable gets one of the `reserved` names. */
  constructor(reserved: string[]) {
    this.taken = new Set([...RESERVED, ...HELPER_NAMES, ...reserved]);
  }

  readonly name = (variable: Variable): string => {
    if (isHelper(variable)) return variable.hint;
    const known = this.names.get(variable);
    if (known) return known;
    const words = variable.hint.slice(0, 60).match(/[A-Za-z][A-Za-z\d]*/g) ?? ['value'];
    const camel = words
      .map((word) => (/[a-z]/.test(word) ? word : word.toLowerCase()))
      .map((word, index) => word.charAt(0)[index > 0 ? 'toUpperCase' : 'toLowerCase']() + word.slice(1));
    const stem = variable.isGlobal ? words.join('_').toUpperCase() : camel.join('');
    let name = stem;
    for (let nth = 2; this.taken.has(name); nth++) name = `${stem}${variable.isGlobal ? '_' : ''}${nth}`;
    this.taken.add(name);
    this.names.set(variable, name);
    return name;
  };

  /** The lines inside one function. */
  body(statements: Statement[], indent: string): string[] {
    this.uses = tally(usedIn(statements));
    const branches = everyStatement(statements).filter((one): one is BlockStatement => one.kind === 'if');
    const escaping = new Set(branches.flatMap((branch) => this.neededAfter(branch)));
    // A line that gives several values declares all of them or none.
    const lines = everyStatement(statements).filter(
      (one) => one.kind === 'line' && one.declares.some((it) => it && escaping.has(it)),
    );
    this.hoisted = new Set(declaredIn(lines));
    return [
      ...[...this.hoisted].map((one) => `${indent}let ${this.name(one)}: any;`),
      ...this.block(statements, indent),
    ];
  }

  private neededAfter({ body }: BlockStatement): Variable[] {
    const inside = tally(usedIn(body));
    return declaredIn(body).filter((one) => (this.uses.get(one) ?? 0) > (inside.get(one) ?? 0));
  }

  private block(statements: Statement[], indent: string): string[] {
    return statements.flatMap((statement) => [
      ...[...new Set(statement.warnings)].flatMap((warning) =>
        comment(`Check: ${escapeInvisible(warning)}`, indent),
      ),
      ...(statement.kind === 'line' ? this.line(statement, indent) : this.nested(statement, indent)),
    ]);
  }

  private line({ code, declares }: LineStatement, indent: string): string[] {
    const names = declares.map((one) => (one ? this.name(one) : ''));
    const target = names.length > 1 ? `[${names.join(', ').replace(/[, ]+$/, '')}]` : names.join('');
    const keyword = declares.some((one) => one && this.hoisted.has(one)) ? '' : 'const ';
    return layOut([target && `${keyword}${target} = `, code, ';'], indent, this.name);
  }

  private nested(block: BlockStatement, indent: string): string[] {
    const inner = `${indent}  `;
    if (block.kind === 'step') {
      const results = this.neededAfter(block).filter((one) => !this.hoisted.has(one));
      const body =
        block.body.length > 0
          ? this.block(block.body, inner)
          : [`${inner}// The browser sent nothing in this step.`];
      // Returned bare, a promise would be awaited by the step.
      const isBare = results.length === 1 && !results[0]?.isPending;
      const value = isBare ? results.map(this.name).join('') : `{ ${results.map(this.name).join(', ')} }`;
      const made = `${inner}const ${value} = `;
      const lastAt = body.findLastIndex(
        (one) => /^\w/.test(one.slice(inner.length)) && one.startsWith(inner),
      );
      if (isBare && body[lastAt]?.startsWith(made))
        body[lastAt] = `${inner}return ${body[lastAt].slice(made.length)}`;
      else if (results.length > 0) body.push(`${inner}return ${value};`);
      return [
        `${indent}${results.length > 0 ? `const ${value} = ` : ''}await step(${quote(block.name)}, async () => {`,
        ...body,
        `${indent}});`,
      ];
    }
    const opening: Code =
      block.kind === 'if'
        ? ['if (', block.test, ')']
        : ['for (let left = ', block.count, '; left > 0; left--)'];
    const head = indent + flat(opening, this.name);
    const body = this.block(block.body, inner);
    const short = `${head} ${body[0]?.trim()}`;
    const isShort = body.length === 1 && short.length <= WIDTH && !body[0]?.startsWith(`${inner}const `);
    return isShort ? [short] : [`${head} {`, ...body, `${indent}}`];
  }
}
