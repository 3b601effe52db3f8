// Prints the whole generated file: imports, constants, the login, the journey and its helpers.
import { isCondition, type Condition, type BranchConditions } from '../values/conditions.ts';
import { object, quote, variablesIn, type Code, type Variable } from '../code/code.ts';
import { isHelper, KEPT } from '../code/helpers.ts';
import { flat, layOut } from '../code/layout.ts';
import { Printer } from './printer.ts';
import {
  declaredIn,
  everyStatement,
  line,
  mentionedIn,
  mentions,
  tally,
  usedIn,
  type Statement,
} from './statements.ts';

export interface Outline {
  name: string;
  /** The function that defines the journey. */
  defineJourney: string;
  /** The tools that are the clients of the protocols which it speaks. */
  clients: string[];
  login: Statement[];
  body: Statement[];
  /** Each a `key: value` of the journey's options. */
  options: Code[];
}

/** A journey's other tools, each with the pattern of its use. */
const TOOLS = {
  http: /\bhttp\./,
  step: /\bstep\(/,
  think: /\bthink\(/,
  random: /\brandom\./,
  data: /\bdata\b/,
  visit: /\bvisit\b/,
  shared: /\(shared as/,
  person: /\bperson\./,
};

function warningOf({ visits, among }: Condition, statement: Statement): string {
  const share = `${visits.size} of ${among.size} visits`;
  return statement.kind === 'if'
    ? `Only ${share} went through ${statement.what}; about that share of replays do.`
    : `Here ${share} sent something of another shape than the rest; about that share of replays do.`;
}

/** Conditions depend only on each other and on the recorded visit that is drawn, so each stands at the top level, before its first use. */
export function placeConditions(parts: Statement[][], conditions: BranchConditions): void {
  for (const statement of everyStatement(parts.flat())) {
    const estimated = mentions(statement).filter((one): one is Condition => isCondition(one) && !one.isExact);
    statement.warnings.push(...estimated.map((condition) => warningOf(condition, statement)));
  }
  const uses = tally(usedIn(parts.flat()).filter(isCondition));
  conditions.define([...uses.keys()]);
  const tests = new Set(everyStatement(parts.flat()).flatMap((one) => (one.kind === 'if' ? one.test : [])));
  // One that stands in a loop is then drawn in each round, as the rounds that were folded into it were alike.
  for (const [one, count] of uses)
    one.isInline =
      count === 1 && !one.isPinned && (tests.has(one) || !variablesIn(one.value ?? '').some(isCondition));
  const placed = new Set<Variable>();
  const declare = (variables: Variable[]): Statement[] =>
    variables.flatMap((one) => {
      const isTopLevel = isCondition(one) || one === conditions.recorded.variable;
      if (!isTopLevel || one.isInline || placed.has(one)) return [];
      placed.add(one);
      return [...declare(mentionedIn(one.value ?? '')), line(one.value ?? '', [one])];
    });
  for (const part of parts)
    part.splice(0, part.length, ...part.flatMap((one) => [...declare(usedIn([one])), one]));
}

/** A user logs in once, so the values that `login` makes and the body needs are kept for the user's later visits. */
function keepLoginValues({ login, body }: Outline, printer: Printer): void {
  const needed = new Set(usedIn(body));
  const kept = declaredIn(login).filter((variable) => needed.has(variable));
  if (kept.length === 0) return;
  const fields = object(kept.map((bare) => ({ bare })));
  login.push(line([KEPT, '.set(visit.user, ', fields, ')']));
  body.unshift(line([`const ${flat(fields, printer.name)} = `, KEPT, '.get(visit.user)']));
}

/** The constants and helpers outside the journey's function, each after those that it needs. */
export function globalsOf({ login, body }: Outline): Variable[] {
  const mentioned: Variable[] = [];
  const globals = new Set<Variable>();
  const add = (variable: Variable): void => {
    mentioned.push(variable);
    if (!variable.isGlobal || globals.has(variable)) return;
    variablesIn(variable.value ?? '').forEach(add);
    globals.add(variable);
  };
  usedIn([...login, ...body]).forEach(add);
  const uses = tally(mentioned);
  for (const variable of globals) variable.isInline = !variable.isPinned && uses.get(variable) === 1;
  return [...globals].filter(({ isInline }) => !isInline);
}

/** The opening line of a function with these lines, which takes the tools that they use. */
function signature(lines: string[], clients: string[]): string {
  // A tool too many does no harm, so a line with a template in it is not taken apart.
  const code = lines
    .filter((one) => !one.trimStart().startsWith('//'))
    .map((one) => (one.includes('`') ? one : one.replace(/'(?:[^'\\]|\\.)*'/g, '')))
    .join('\n');
  const patterns = {
    ...Object.fromEntries(clients.map((client) => [client, new RegExp(`\\b${client}\\.`)])),
    ...TOOLS,
  };
  const tools = Object.entries(patterns).flatMap(([tool, pattern]) => (pattern.test(code) ? tool : []));
  return `async (${tools.length > 0 ? `{ ${tools.join(', ')} }` : ''}) => {`;
}

export function printFile(outline: Outline): string {
  const { defineJourney, clients } = outline;
  const printer = new Printer([...clients, ...Object.keys(TOOLS), defineJourney]);
  keepLoginValues(outline, printer);
  const globals = globalsOf(outline);
  const helpers = globals.filter(isHelper);
  const constants = globals.filter((one) => !isHelper(one));
  const login = printer.body(outline.login, '  ');
  const body = printer.body(outline.body, '  ');
  const options = [...outline.options, ...(login.length > 0 ? ['login: logIn'] : [])];
  const imports = helpers.flatMap(({ imports }) => imports ?? []);
  const sections = [
    [
      ...(imports.length > 0 ? [`import { ${imports.join(', ')} } from 'node:crypto';`] : []),
      `import { ${defineJourney}${login.length > 0 ? ', type ProtocolTools' : ''} } from 'busload';`,
    ],
    constants.flatMap((one) =>
      layOut([`const ${printer.name(one)} = `, one.value ?? '', ';'], '', printer.name),
    ),
    helpers.includes(KEPT) ? [KEPT.source] : [],
    login.length > 0
      ? [`const logIn = ${signature(login, clients).replace(/ \}\)/, ' }: ProtocolTools)')}`, ...login, '};']
      : [],
    [
      `export default ${defineJourney}(${quote(outline.name)}, ${signature(body, clients)}`,
      ...body,
      ...layOut(['}', options.length > 0 ? [', ', object(options)] : '', ');'], '', printer.name),
    ],
    ...helpers.filter((one) => one !== KEPT).map(({ source }) => [source]),
  ];
  return `${sections
    .filter(({ length }) => length > 0)
    .map((lines) => lines.join('\n'))
    .join('\n\n')}\n`;
}
