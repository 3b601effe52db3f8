import { hostname } from 'node:os';
import { Command } from 'commander';
import { LABEL, overlayBroker, resolveBroker, type BrokerFlags } from '../config/cluster.ts';
import { UsageError } from '../core/errors.ts';
import { MAX_WORKERS } from '../core/plan.ts';
import { stripControls } from '../outputs/text.ts';
import { Machine } from '../probes/machine.ts';
import { addBrokerFlags, flag, number, repeatable, whole } from './flags.ts';
import { trapSignals } from './terminal/signals.ts';

interface WorkerFlags extends BrokerFlags {
  name?: string;
  label?: string[];
  capacity?: number;
  workers?: number;
  browser?: string;
  localAddress?: string[];
}

function parseLabel(text: string): [string, string] {
  const [, key, value] = LABEL.exec(text) ?? [];
  if (key && value) return [key, value];
  throw new UsageError(
    `--label: "${text}" is not a label`,
    'write --label region=eu, with letters, digits, dots and dashes',
  );
}

async function worker(flags: WorkerFlags): Promise<void> {
  const broker = overlayBroker(process.env.BUSLOAD_BROKER, flags);
  if (!broker)
    throw new UsageError(
      'a worker needs a broker',
      'add --broker nats://user:password@host:4222, or set BUSLOAD_BROKER',
    );
  // Journeys run with this environment, and have no business with the broker.
  delete process.env.BUSLOAD_BROKER;
  const print = (line: string): void => console.log(stripControls(line));
  const { lendMachine } = await import('../cluster/machine.ts');
  await lendMachine({
    broker: resolveBroker(broker),
    name: flags.name ?? hostname(),
    labels: Object.fromEntries((flags.label ?? []).map(parseLabel)),
    capacity: flags.capacity ?? new Machine().cores,
    workers: flags.workers,
    browser: flags.browser,
    localAddresses: flags.localAddress ?? [],
    print,
    signal: trapSignals(print).signal,
  });
}

export function workerCommand(): Command {
  const command = new Command('worker')
    .description('lend this machine to the runs at a broker; it runs the code that they send')
    .addOption(flag('--name <name>', "what results call it (default: the host's name)"))
    .addOption(repeatable('--label <key=value>', 'such as region=eu'))
    .addOption(
      flag(
        '--capacity <x>',
        'its weight in dividing a load (default: its cores)',
        number((value) => value > 0, 'a number above 0'),
      ),
    )
    .addOption(
      flag('--workers <n>', 'worker processes (default: by the cores and the load)', whole(MAX_WORKERS)),
    )
    .addOption(flag('--browser <path>', 'the Chromium, Chrome or Edge to use'))
    .addOption(
      repeatable('--local-address <ip>', 'an address of this machine for protocol users to connect from'),
    )
    .addHelpText(
      'after',
      '\nExample:\n  busload worker --broker tls://broker.example.com --broker-creds worker.creds --label region=eu',
    )
    .action(worker);
  return addBrokerFlags(command);
}
