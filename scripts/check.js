// Checks the types, the linter's rules, the format and the import rules.
import { spawnSync } from 'node:child_process';
import { ESLint } from 'eslint';
import ts from 'typescript';

const TYPED_FILES = ['{runner,dashboard,fixtures,journeys}/**/*.{ts,tsx}'];

/**
 * @param {ts.Program} program
 * @returns {boolean} Whether it passed.
 */
function checkTypes(program) {
  const diagnostics = ts.getPreEmitDiagnostics(program);
  const host = ts.createCompilerHost(program.getCompilerOptions());
  process.stdout.write(ts.formatDiagnostics(diagnostics, host));
  return diagnostics.length === 0;
}

/**
 * The linter is given the program that has been checked, or it would work out every type a second time.
 * @param {ts.Program} program
 * @returns {Promise<boolean>} Whether it passed.
 */
async function lint(program) {
  const parserOptions = { projectService: false, programs: [program] };
  const eslint = new ESLint({ overrideConfig: { files: TYPED_FILES, languageOptions: { parserOptions } } });
  const results = await eslint.lintFiles('.');
  const formatter = await eslint.loadFormatter();
  process.stdout.write(await formatter.format(results));
  return results.every(({ errorCount }) => errorCount === 0);
}

/**
 * @param {string} command
 * @returns {boolean} Whether it passed.
 */
function run(command) {
  return spawnSync(command, { shell: true, stdio: 'inherit' }).status === 0;
}

const { config } = ts.readConfigFile('tsconfig.json', ts.sys.readFile);
const { fileNames, options } = ts.parseJsonConfigFileContent(config, ts.sys, process.cwd());
const program = ts.createProgram(fileNames, { ...options, noEmit: true });
const passes = [
  checkTypes(program),
  await lint(program),
  run('prettier --check --log-level warn .'),
  run('depcruise runner dashboard fixtures journeys'),
];
if (passes.includes(false)) process.exitCode = 1;
