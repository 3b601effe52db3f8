// The generated journey, before it has names and a layout.
import type { Condition } from '../values/conditions.ts';
import { variablesIn, type Code, type Variable } from './code.ts';

export interface Line {
  kind: 'line';
  code: Code;
  /** With several, the code gives a list, and a gap is a value that nothing needs. */
  declares: (Variable | undefined)[];
  /** What is uncertain about it. Each is a comment in the file, and a warning. */
  doubts: string[];
}

export type Block = { body: Statement[]; doubts: string[] } & (
  | { kind: 'step'; name: string }
  | { kind: 'if'; test: Condition; /** For people. */ what: string }
  | { kind: 'loop'; count: Code }
);

export type Statement = Line | Block;

export function line(code: Code, declares: Line['declares'] = [], doubts: string[] = []): Line {
  return { kind: 'line', code, declares, doubts };
}

export function everyStatement(statements: Statement[]): Statement[] {
  return statements.flatMap((one) => (one.kind === 'line' ? one : [one, ...everyStatement(one.body)]));
}

/** Those that are written in place give way to what they mention in their turn. */
export function mentionedIn(code: Code): Variable[] {
  return variablesIn(code).flatMap((one) => (one.isInline ? [one, ...mentionedIn(one.value ?? '')] : one));
}

/** By the statement itself, not by its body. */
export function mentions(statement: Statement): Variable[] {
  if (statement.kind === 'step') return [];
  return mentionedIn(
    statement.kind === 'line' ? statement.code : statement.kind === 'if' ? statement.test : statement.count,
  );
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
