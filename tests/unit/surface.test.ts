// What programs may rely on. A line that vanishes from these lists breaks a promise, and a new line makes one.
// After adding on purpose: npx vitest run tests/unit/surface.test.ts --update
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import ts from 'typescript';
import { expect, test } from 'vitest';
import { ROOT } from '../support/cli.ts';

const pinned = (name: string, lines: string[]) =>
  expect(`${lines.join('\n')}\n`).toMatchFileSnapshot(`../samples/surface/${name}.txt`);

test('the commands, and their arguments and flags, are the promised ones', async () => {
  const help = execFileSync(process.execPath, [join(ROOT, 'bin/busload.js'), '--help'], { encoding: 'utf8' });
  const lines = [];
  for (const [, name] of help.matchAll(/^ {2}(\w+) \[options]/gm)) {
    const command = (await import(`../../runner/cli/${name}.ts`))[`${name}Command`]();
    const flags = command.options.map(({ flags, argChoices }) =>
      argChoices ? flags.replace(/<.*>/, argChoices.join('|')) : flags.replace(/<.*>/, 'VALUE'),
    );
    lines.push(`${name} ${command.usage()}`, ...flags.sort().map((flag) => `${name} ${flag}`));
  }
  await pinned('commands', lines);
});

test('the exports, config keys and JSON fields are the promised ones', async () => {
  const entries = { busload: 'runner/index.ts', 'busload/playwright': 'runner/playwright.ts' };
  const { config } = ts.readConfigFile(join(ROOT, 'tsconfig.json'), ts.sys.readFile);
  const program = ts.createProgram(
    Object.values(entries).map((file) => join(ROOT, file)),
    ts.convertCompilerOptionsFromJson(config.compilerOptions, ROOT).options,
  );
  const checker = program.getTypeChecker();
  const isOurs = (symbol?: ts.Symbol) =>
    symbol?.declarations?.some((node) => !node.getSourceFile().fileName.includes('node_modules'));
  const exported = Object.entries(entries).flatMap(([entry, file]) =>
    checker
      .getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(join(ROOT, file))))
      .map((alias) => {
        const symbol = alias.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(alias) : alias;
        const isType = symbol.flags & ts.SymbolFlags.Type;
        const type = isType ? checker.getDeclaredTypeOfSymbol(symbol) : checker.getTypeOfSymbol(symbol);
        return { entry, name: alias.name, type };
      }),
  );

  const lines = new Set<string>();
  const walk = (type: ts.Type, path: string, above: ts.Type[]): void => {
    // An exported type is listed once, under its own name.
    const generic = (type as ts.TypeReference).target ?? type;
    const name = above.length > 0 && exported.find((other) => other.type === generic)?.name;
    if (name) return void lines.add(`${path}: ${name}`);
    if (type.isStringLiteral()) return void lines.add(`${path} = ${type.value}`);
    if (above.includes(type)) return;
    const into = (inner: ts.Type, suffix: string) => walk(inner, path + suffix, [...above, type]);
    if (type.isUnionOrIntersection()) return type.types.forEach((member) => into(member, ''));
    if (!(type.flags & ts.TypeFlags.Object)) return;
    if (checker.isArrayType(type) || type.symbol?.name === 'Promise')
      return into(
        checker.getTypeArguments(type as ts.TypeReference)[0],
        checker.isArrayType(type) ? '[]' : '',
      );
    if (type.getStringIndexType()) into(type.getStringIndexType(), '.*');
    for (const signature of type.getCallSignatures().filter(() => isOurs(type.symbol))) {
      for (const [place, parameter] of signature.parameters.entries()) {
        lines.add(`${path}(${place + 1})`);
        into(checker.getTypeOfSymbol(parameter), `(${place + 1})`);
      }
      into(signature.getReturnType(), '()');
    }
    for (const property of type.getProperties().filter(isOurs)) {
      if (ts.getCombinedModifierFlags(property.declarations[0]) & ts.ModifierFlags.Private) continue;
      const member = `.${property.name.replace(/^__@(\w+)@\d+$/, '[$1]')}`;
      lines.add(path + member);
      into(checker.getTypeOfSymbol(property), member);
    }
  };
  for (const { entry, name, type } of exported) {
    lines.add(`${name} from ${entry}`);
    walk(type, name, []);
  }
  await pinned('exports', [...lines].sort());
});
