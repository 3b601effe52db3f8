// The flags that commands share.
import { Option, Command } from 'commander';
import { UsageError } from '../core/errors.ts';
import { MAX_MACHINES, MAX_REPEAT, MAX_USERS, MAX_VISITS, MAX_WORKERS } from '../core/plan.ts';
import { parseDuration, parseRate } from '../core/duration.ts';

type FlagParser = (text: string, flag: string) => unknown;

/** Checked here, so that the error names the flag, but left as text: that is what a config has too. */
const checked =
  (parse: FlagParser): FlagParser =>
  (text, flag) => {
    parse(text, flag);
    return text;
  };
export const duration = checked(parseDuration);

export function number(test: (value: number) => boolean, wanted: string): FlagParser {
  return (text, flag) => {
    if (/^(\d+\.?\d*|\.\d+)$/.test(text.trim()) && test(Number(text))) return Number(text);
    throw new UsageError(`${flag}: "${text}" is not ${wanted}`);
  };
}

export const whole = (most: number): FlagParser =>
  number(
    (value) => Number.isInteger(value) && value >= 1 && value <= most,
    `a whole number from 1 to ${most.toLocaleString('en-US')}`,
  );
const positive = number((value) => value > 0, 'a number above 0');

export function flag(usage: string, description: string, read?: FlagParser): Option {
  const option = new Option(usage, description);
  return read ? option.argParser((text) => read(text, option.long ?? usage)) : option;
}

export function repeatable(usage: string, description: string): Option {
  return new Option(usage, `${description}; repeatable`).argParser((text, earlier: string[] = []) => [
    ...earlier,
    text,
  ]);
}

function allowFlag(): Option {
  return repeatable('--allow <name: code>', "a call's failure that is expected, such as 'login: 403'");
}

export function addGroup(command: Command, heading: string, options: Option[]): void {
  for (const option of options) command.addOption(option.helpGroup(heading));
}

function addCrowdFlags(command: Command): Command {
  addGroup(command, 'Load:', [
    flag('--users <n>', 'keep N users busy: when one finishes, the next begins', whole(MAX_USERS)),
    flag('--rate <n/unit>', 'arrivals that do not wait for the app, such as 30/m', checked(parseRate)),
    flag('--burst <n>', 'N people in a Turk-style rush, within --duration (5m)', whole(10 * MAX_USERS)),
    flag('--arrivals <file>', 'replay the start times in an export, or in a list'),
    flag('--ramp <time>', 'ease --users or --rate in', duration),
    flag('--duration <time>', 'start no visit after this long', duration),
    flag('--visits <n>', 'start N visits in all', whole(MAX_VISITS)),
    flag('--warmup <time>', 'leave the visits that begin in this first stretch out of the summary', duration),
    flag('--pace <time>', 'with --users: at most one visit per user in this time', duration),
    flag('--spacing <kind>', 'with --rate: how arrivals are spaced').choices(['even', 'poisson']),
    flag('--max-users <n>', 'drop an arrival that finds N visits in progress', whole(MAX_USERS)),
    flag('--speed <x>', 'with --arrivals: run the clock X times faster', positive),
    flag('--scale <x>', 'with --arrivals: multiply the crowd', positive),
  ]);
  addGroup(command, 'Crowd and files:', [
    flag('--config <file>', 'the config (default: busload.config.ts, if there is one)'),
    flag('--engine <kind>', "what runs a journey's page; light is cheaper, and paints nothing").choices([
      'browser',
      'light',
    ]),
    flag('--seed <s>', 'the same seed gives the same crowd'),
    flag('--data <file>', 'CSV, TSV, JSON or JSON Lines: a row for each visit'),
    flag('--data-mode <mode>', 'how rows are dealt').choices(['unique', 'user', 'cycle', 'random']),
    flag('--data-delimiter <char>', "the data file's delimiter, if it cannot be guessed"),
    flag('--data-header-line <n>', "the line of the data file's header", whole(1e6)),
    flag('--arrivals-column <name>', 'the column of start times'),
    flag('--arrivals-delimiter <char>', "the arrival file's delimiter"),
    flag('--arrivals-header-line <n>', "the line of the arrival file's header", whole(1e6)),
    flag('--date-order <order>', 'whether its dates have the day or the month first').choices(['dmy', 'mdy']),
  ]);
  return command.addOption(flag('--json', 'print the result as JSON, and nothing else on stdout'));
}

export function compareFlags(): Option[] {
  return [
    repeatable(
      '--tolerance <[measure=]amount>',
      "the change that counts (default: 10%,5ms), or 'step{name:open}=20%'",
    ),
    flag(
      '--rule-out <share>',
      'the slowdown that the data must rule out for a pass (default: 25%; --max-duration tries for the tolerance)',
    ),
    repeatable('--only <measure>', 'compare only this, such as step{name:submit}'),
    repeatable('--ignore <measure>', 'do not compare this'),
    flag('--inconclusive <verdict>', 'what an inconclusive comparison is (default: invalid)').choices([
      'invalid',
      'pass',
    ]),
    flag('--allow-mismatch', 'compare runs that differ in load or machine, or are invalid, with a warning'),
  ];
}

export function addBrokerFlags(command: Command, more: Option[] = []): Command {
  addGroup(command, 'Other machines:', [
    flag('--broker <url>', 'the NATS server, such as nats://user:password@host:4222'),
    ...more,
    flag('--broker-creds <file>', 'a NATS credentials file'),
    flag('--broker-ca <file>', "the authority that signed the broker's certificate"),
    flag('--broker-cert <file>', 'a client certificate'),
    flag('--broker-key <file>', 'its key'),
    flag('--allow-open-broker', 'accept a broker on another machine that asks for no credentials'),
  ]);
  return command;
}

export function addSuiteFlags(command: Command): Command {
  addGroup(command, 'Playwright tests:', [
    flag('--grep <pattern>', 'only the tests whose title matches'),
    flag('--grep-invert <pattern>', 'only the tests whose title does not match'),
    flag('--project <name>', 'the Playwright project to take options from'),
    flag('--playwright-config <file>', "Playwright's config, if it is not found by itself"),
    flag(
      '--think-between <time>',
      'a pause before each action: 3s, or 2s-8s for any length between',
      (text, name) => {
        const [from = '', to] = text.split('-');
        return to === undefined ? duration(from, name) : [duration(from, name), duration(to, name)];
      },
    ),
  ]);
  return command;
}

/** Some of the flags of `run`, by their names without the dashes, for another command to share. */
export function runFlagsNamed(names: string[]): Option[] {
  return addRunFlags(new Command()).options.filter(({ long = '' }) => names.includes(long.slice(2)));
}

export function addRunFlags(command: Command): Command {
  addCrowdFlags(command);
  addGroup(command, 'Visits:', [
    flag(
      '--think-scale <x>',
      'multiply every think time',
      number(() => true, 'a number of 0 or more'),
    ),
    flag('--timeout <time>', 'the longest wait in a journey (default: 30s)', duration),
    flag('--visit-timeout <time>', 'the longest visit (default: 10m)', duration),
    flag('--grace <time>', "cut off visits that still run this long after the load's end", duration),
    repeatable('--block <host>', 'a host that no user must reach, such as *.example.com'),
  ]);
  addGroup(command, 'Answers and disruptions:', [
    flag(
      '--stored <command>',
      'prints how many participants the app holds; the rise must equal the visits that passed',
    ),
    repeatable('--disrupt <what@when>', "such as 'disconnect@1m', 'offline:30%@2m+20s' or 'reload@3m'"),
  ]);
  addSuiteFlags(command);
  addGroup(command, 'Results:', [
    repeatable(
      '--probe <name=spec>',
      'a server to sample: app=port:3000, or pid:, cgroup:, container:, ssh://, http:// (Prometheus), mongodb://, inspect://',
    ),
    repeatable('--threshold <metric: test>', "such as 'step{name:submit}: p(95)<500'"),
    allowFlag(),
    flag('--allow-saturation', 'accept a run in which the generator was saturated'),
    flag('--out <dir>', "the run's folder (default: a new one under busload-runs/)"),
    flag('--dashboard <[host:]port>', 'serve the live dashboard (default: on at a terminal, off in CI)'),
    flag('--no-dashboard', 'serve no dashboard'),
    flag('--keep-values', 'keep the values in messages and errors, and not only their shapes'),
    flag('--screenshots', 'keep screenshots of failed visits (default: on, but off in CI)'),
    flag('--no-screenshots', 'keep no screenshots'),
    flag('--trace', 'keep Playwright traces of failed visits, for a sample of the users'),
    flag('--prometheus <[host:]port>', "serve the run's metrics to Prometheus"),
    flag('--junit <file>', 'write the verdict as JUnit XML'),
  ]);
  addGroup(command, 'Comparing:', [
    flag('--baseline <path>', 'compare with a run, a folder of runs or a baseline file'),
    flag('--against <url>', 'send half of the load to this older build, and compare the two'),
    repeatable('--against-probe <name=spec>', "a server of that build, under the name of the app's probe"),
    flag(
      '--max-duration <time>',
      'with --against: go on past --duration, up to this long, until the comparison is decided',
      duration,
    ),
    flag('--repeat <n>', 'make N runs', whole(MAX_REPEAT)),
    ...compareFlags(),
  ]);
  addBrokerFlags(command, [
    flag('--machines <n>', 'wait for N machines, and send the load from them', whole(MAX_MACHINES)),
    repeatable('--split <label:weight>', 'divide the load by label, such as region=eu:70'),
    repeatable(
      '--ship <path>',
      'a file or folder that the machines need, beside the journey and its imports',
    ),
    flag('--machine-timeout <time>', 'how long to wait for them (default: 2m)', duration),
  ]);
  addGroup(command, 'Generator:', [
    flag('--workers <n>', 'worker processes (default: by the cores and the load)', whole(MAX_WORKERS)),
    flag('--browser <path>', 'the Chromium, Chrome or Edge to use'),
    flag(
      '--browsers <n>',
      'send N users as browsers, and the rest as replays or as light users',
      whole(MAX_USERS),
    ),
    repeatable('--local-address <ip>', 'an address of this machine for protocol users to connect from'),
    flag('--no-fast-path', 'leave every action and wait to Playwright'),
  ]);
  return command;
}
