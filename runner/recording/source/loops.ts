// Folds statements that repeat into loops.
import { getOrCreate } from '../../core/maps.ts';
import { isSubset } from '../capture/align.ts';
import { intBehind } from '../values/draws.ts';
import { array, call, type Variable } from '../code/code.ts';
import { flat } from '../code/layout.ts';
import type { BlockStatement, Statement } from './statements.ts';

const LONGEST_BODY = 12;

type Branch = Extract<BlockStatement, { kind: 'if' }>;

/** Gives a text that is equal for statements that would be written alike. */
type Signer = (statement: Statement) => string;

function createSigner(): Signer {
  const ids = new Map<Variable, string>();
  const idOf = (variable: Variable): string => getOrCreate(ids, variable, () => `#${ids.size}`);
  const sign: Signer = (statement) => {
    if (statement.kind === 'line')
      return flat([statement.code, ...statement.declares.map((one) => one ?? '')], idOf);
    const head =
      statement.kind === 'step'
        ? statement.name
        : flat(statement.kind === 'if' ? statement.test : statement.count, idOf);
    return JSON.stringify([statement.kind, head, statement.body.map(sign)]);
  };
  return sign;
}

/** `always` is the number of rounds that every visit made before the branches. */
function varyingLoop(branches: Branch[], always: number): BlockStatement {
  const [{ test, body, what }] = branches as [Branch];
  const counts = new Map(
    [...test.among].map((visit) => [
      visit,
      always + branches.filter((one) => one.test.visits.has(visit)).length,
    ]),
  );
  const seen = [...counts.values()].sort((a, b) => a - b);
  const drawn = intBehind(counts);
  const warning = `Visits went through ${what} ${seen[0]} to ${seen.at(-1)} times; a replay picks among the counts that were seen.`;
  return {
    kind: 'loop',
    body,
    count: drawn ?? call('random.pick', array(seen.map(String))),
    warnings: drawn ? [] : [warning],
  };
}

/** The same thing done by fewer and fewer visits is one loop, whose count varies. */
function foldBranches(statements: Statement[], sign: Signer): Statement[] {
  const signatures = (some: Statement[]): string => some.map(sign).join('\n');
  const folded: Statement[] = [];
  for (let index = 0; index < statements.length;) {
    const first = statements[index++] as Statement;
    if (first.kind !== 'if') {
      folded.push(first);
      continue;
    }
    const branches = [first];
    const text = signatures(first.body);
    const { length } = first.body;
    for (let next = statements[index]; next?.kind === 'if'; next = statements[++index]) {
      if (!isSubset(next.test.visits, first.test.among) || signatures(next.body) !== text) break;
      branches.push(next);
    }
    let always = 0;
    for (; signatures(folded.slice(-length)) === text; always++) folded.length -= length;
    folded.push(always + branches.length > 1 ? varyingLoop(branches, always) : first);
  }
  return folded;
}

/** Splits a branch that holds several rounds of a loop, as happens when no visit made one of the counts between. */
function splitRounds(statement: Statement, sign: Signer): Statement[] {
  if (statement.kind !== 'if') return [statement];
  const texts = statement.body.map(sign);
  for (let period = 1; period <= texts.length / 2; period++) {
    if (texts.length % period > 0 || texts.some((text, index) => text !== texts[index % period])) continue;
    return Array.from({ length: texts.length / period }, () => ({
      ...statement,
      body: statement.body.slice(0, period),
    }));
  }
  return [statement];
}

function foldRepeats(statements: Statement[], sign: Signer): Statement[] {
  const texts = statements.map(sign);
  const folded: Statement[] = [];
  for (let index = 0; index < statements.length;) {
    let best = { period: 1, count: 1 };
    for (let period = 1; period <= LONGEST_BODY; period++) {
      let end = index + period;
      while (end < texts.length && texts[end] === texts[end - period]) end++;
      const count = Math.floor((end - index) / period);
      if (period * (count - 1) >= 2 && period * count > best.period * best.count) best = { period, count };
    }
    const body = statements.slice(index, index + best.period);
    if (best.count === 1) folded.push(...body);
    else
      folded.push({ kind: 'loop', count: String(best.count), body: foldRepeats(body, sign), warnings: [] });
    index += best.period * best.count;
  }
  return folded;
}

export function foldLoops(statements: Statement[]): Statement[] {
  for (const statement of statements)
    if (statement.kind === 'step') statement.body = foldLoops(statement.body);
  for (const statement of statements) {
    for (const inner of statement.kind === 'if' ? statement.body : [])
      if (inner.kind === 'step') inner.body = foldLoops(inner.body);
  }
  const sign = createSigner();
  const rounds = statements.flatMap((statement) => splitRounds(statement, sign));
  const folded = foldRepeats(foldBranches(rounds, sign), sign);
  for (const statement of folded)
    if (statement.kind === 'if') statement.body = foldRepeats(statement.body, sign);
  return folded;
}
