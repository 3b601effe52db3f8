// The generated journey, before it has names and a layout.
import type { Condition } from '../values/conditions.ts';
import { variablesIn, type Code, type Variable } from '../code/code.ts';

export interface LineStatement {
  kind: 'line';
  code: Code;
  /** With several, the code gives a list, and a gap is a value that nothing needs. */
  declares: (Variable | undefined)[];
  /** What is uncertain about it. Each is a comment in the file, and a warning. */
  warnings: string[];
}

export type BlockStatement = { body: Statement[]; warnings: string[] } & (
  | { kind: 'step'; name: string }
  | { kind: 'if'; test: Condition; /** What its body does, for a warning. */ what: string }
  | { kind: 'loop'; count: Code }
);

export type Statement = LineStatement | BlockStatement;

export function line(
  code: Code,
  declares: LineStatement['declares'] = [],
  warnings: string[] = [],
): LineStatement {
  return { kind: 'line', code, declares, warnings };
}

export function everyStatement(statements: Statement[]): Statement[] {
  return statements.flatMap((one) => (one.kind === 'line' ? one : [one, ...everyStatement(one.body)]));
}

/** The variables in the code. For one that is written in place, those in its value are included. */
export function mentionedIn(code: Code): Variable[] {
  return variablesIn(code).flatMap((one) => (one.isInline ? [one, ...mentionedIn(one.value ?? '')] : one));
}

/** The variables that the statement itself mentions, leaving out its body. */
export function mentions(statement: Statement): Variable[] {
  if (statement.kind === 'step') return [];
  if (statement.kind === 'line') return mentionedIn(statement.code);
  return mentionedIn(statement.kind === 'if' ? statement.test : statement.count);
}

export function usedIn(statements: Statement[]): Variable[] {
  return everyStatement(statements).flatMap(mentions);
}

export function declaredIn(statements: Statement[]): Variable[] {
  return everyStatement(statements).flatMap((one) =>
    one.kind === 'line' ? one.declares.filter((it) => it !== undefined) : [],
  );
}

export function tally<Item>(items: Item[]): Map<Item, number> {
  const counts = new Map<Item, number>();
  for (const item of items) counts.set(item, (counts.get(item) ?? 0) + 1);
  return counts;
}
