import { Command } from 'commander';
import { UsageError } from '../core/errors.ts';
import { painter, stripControls } from '../outputs/text.ts';
import { checkBrowser } from './doctor/browser.ts';
import { checkMachine, checkNode } from './doctor/checks.ts';
import { readFacts } from './doctor/facts.ts';
import { checkLightpanda } from './doctor/light.ts';
import { printJson } from './terminal/stdio.ts';

const MARKS = { ok: ['green', '✓'], warning: ['yellow', '!'], error: ['red', '✗'] } as const;

async function doctor(flags: {
  install?: boolean;
  light: boolean;
  browser?: string;
  json?: boolean;
}): Promise<void> {
  const facts = await readFacts();
  const browser = await checkBrowser(flags.browser, flags.install ?? false);
  const light = flags.light ? [await checkLightpanda(flags.install ?? false)] : [];
  const checks = [checkNode(facts.node), browser.check, ...light, ...checkMachine(facts)];
  const failed = checks.find(({ status }) => status === 'error');
  const paint = painter(process.stdout);
  if (flags.json) printJson({ ok: !failed, node: facts.node, browser: browser.path, checks });
  else {
    for (const { status, message, fix } of checks) {
      const [colour, mark] = MARKS[status];
      console.log(
        `${paint(colour, mark)} ${stripControls(message)}${fix ? `\n  ${paint('dim', 'fix:')} ${stripControls(fix)}` : ''}`,
      );
    }
  }
  if (failed) throw new UsageError(`this machine is not ready. ${failed.message}`, failed.fix ?? undefined);
}

export function doctorCommand(): Command {
  return new Command('doctor')
    .description("check this machine's Node, browser, limits, ports, memory and cores")
    .option(
      '--install',
      "get a browser if none starts: Playwright's download, else as root on Debian or Ubuntu the distribution's; and get Lightpanda (AGPL-3.0) for light users",
    )
    .option('--no-light', 'neither check nor get Lightpanda')
    .option('--browser <path>', 'the Chromium, Chrome or Edge to check')
    .option('--json', 'print the result as JSON')
    .addHelpText('after', '\nExample:\n  busload doctor --install')
    .action(doctor);
}
