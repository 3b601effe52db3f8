import { Command } from 'commander';
import { findBrowser } from '../browsers/find.ts';
import { browserStarts, installBrowser } from '../browsers/install.ts';
import { UsageError } from '../model/errors.ts';
import { printJson } from './stdio.ts';

function doctor({ install = false, json = false }: { install?: boolean; json?: boolean }): void {
  const found = findBrowser();
  const works = found !== undefined && browserStarts(found);
  if (!works && !install) {
    throw new UsageError(
      found ? `the browser ${found} does not start` : 'no Chromium, Chrome or Edge was found',
      'run: npx busload doctor --install',
    );
  }
  const browser = works ? found : installBrowser((line) => console.error(line));
  if (json) return printJson({ ok: true, node: process.versions.node, browser });
  console.log(`✓ Node ${process.versions.node}\n✓ Browser ${browser}`);
  if (!/headless.shell/.test(browser)) {
    console.log(
      '! This is a full browser. A visit costs about a third as much in the headless shell: npx playwright install chromium-headless-shell',
    );
  }
}

export function doctorCommand(): Command {
  return new Command('doctor')
    .description('check that this machine has a browser that starts')
    .option(
      '--install',
      "get one if not: Playwright's download, else as root on Debian or Ubuntu the distribution's",
    )
    .option('--json', 'print the result as JSON')
    .addHelpText('after', '\nExample:\n  busload doctor --install')
    .action(doctor);
}
