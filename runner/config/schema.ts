// Validates a config, and turns the first problem into a message with a hint.
import { z } from 'zod';
import { nearest } from '../gate/parse.ts';
import { UsageError } from '../core/errors.ts';
import { MAX_MACHINES, MAX_REPEAT, MAX_USERS, MAX_VISITS, MAX_WORKERS } from '../core/plan.ts';
import type { Config } from './types.ts';

const CONTEXT_OPTIONS = (
  'acceptDownloads bypassCSP clientCertificates colorScheme contrast deviceScaleFactor extraHTTPHeaders ' +
  'forcedColors geolocation hasTouch httpCredentials ignoreHTTPSErrors isMobile javaScriptEnabled locale offline ' +
  'permissions proxy recordHar recordVideo reducedMotion screen serviceWorkers storageState strictSelectors ' +
  'timezoneId userAgent viewport defaultBrowserType'
).split(' ');

/** An object with no keys but these. The error for another one carries the right ones, for the hint. */
function object<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape, z.core.$strict> {
  return z.strictObject(shape, {
    error: ({ code }) => (code === 'unrecognized_keys' ? Object.keys(shape).join(' ') : undefined),
  });
}

const duration = z.union([z.string(), z.number()], { error: "expected a duration, such as '30s'" });
const pause = z.union(
  [duration, z.tuple([duration, duration]), object({ median: duration, p95: duration })],
  {
    error: "expected '3s', ['2s', '8s'] or { median: '3s', p95: '10s' }",
  },
);
const rate = z.union([z.string(), z.number()]);
const users = z.int().min(0).max(MAX_USERS);
const positive = z.number().positive();
const table = {
  file: z.string().min(1),
  delimiter: z.string().min(1).optional(),
  headerLine: z.int().min(1).max(1e6).optional(),
};
const probes = z.record(z.string().min(1), z.string());
const share = z.number({ error: 'expected a share of the users, such as 0.3, or 1 for all' }).gt(0).max(1);
const hostList = z.array(z.string());

const load = object({
  users: users.min(1),
  stepping: object({
    start: users,
    add: users.min(1),
    every: duration,
    max: users.min(1),
    hold: duration,
    remove: users.min(1).optional(),
  }),
  rate,
  burst: z
    .int()
    .min(1)
    .max(10 * MAX_USERS),
  arrivals: z.union([
    z.string(),
    object({ ...table, column: z.string().optional(), dateOrder: z.enum(['dmy', 'mdy']).optional() }),
  ]),
  stages: z.array(object({ duration, users: users.optional(), rate: rate.optional() })).min(1),
  ramp: duration,
  duration,
  visits: z.int().min(1).max(MAX_VISITS),
  start: duration,
  pace: duration,
  spacing: z.enum(['even', 'poisson']),
  maxUsers: users.min(1),
  front: duration,
  tail: duration,
  speed: positive,
  scale: positive,
}).partial();

const crowd = {
  data: z.union([
    z.string(),
    object({ ...table, mode: z.enum(['unique', 'user', 'cycle', 'random']).optional() }),
  ]),
  use: object(Object.fromEntries(CONTEXT_OPTIONS.map((key) => [key, z.unknown()]))).partial(),
  engine: z.enum(['browser', 'light']),
  device: z.string(),
  network: z.union(
    [
      z.enum(['slow-3g', '3g', '4g']),
      object({ latency: duration, downloadKbps: positive, uploadKbps: positive }),
    ],
    {
      error: "expected 'slow-3g', '3g', '4g' or { latency, downloadKbps, uploadKbps }",
    },
  ),
  people: object({
    speeds: z.union([z.boolean(), z.number().min(0).max(2)]),
    patience: pause,
    returning: z.number().min(0).max(1),
  }).partial(),
};

const hook = z.custom((value) => typeof value === 'function', 'expected a function');

const test = z.union([
  z.string(),
  object({ threshold: z.string(), abortOnFail: z.boolean().optional(), delayAbortEval: duration.optional() }),
]);

const config = object({
  ...crowd,
  url: z.string(),
  server: z.union([
    hook,
    object({
      command: z.string().min(1),
      env: z.record(z.string(), z.string()),
      cwd: z.string(),
      timeout: duration,
      reuseExistingServer: z.boolean(),
    })
      .partial()
      .required({ command: true }),
  ]),
  sweep: object({
    matrix: z.record(z.string().min(1), z.array(z.union([z.string(), z.number(), z.boolean()])).min(1)),
    capacity: z.boolean(),
    beforeCell: hook,
    afterCell: hook,
  })
    .partial()
    .required({ matrix: true }),
  load,
  scenarios: z.record(
    z.string().min(1),
    object({ ...crowd, journey: z.string().min(1), weight: positive, load, background: z.boolean() })
      .partial()
      .required({ journey: true }),
  ),
  warmup: duration,
  grace: duration,
  think: pause,
  thinkScale: z.number().min(0),
  timeouts: object({
    wait: duration,
    visit: duration,
    machines: duration,
    audit: duration,
    settle: duration,
  }).partial(),
  seed: z.union([z.string().min(1), z.number()]),
  hosts: object({ block: hostList, allow: hostList, own: hostList }).partial(),
  allow: z.record(
    z.string().min(1),
    z
      .array(z.union([z.string().min(1), z.number()]), { error: "expected codes, such as [403] or ['*']" })
      .min(1),
    { error: "expected codes by the call's name, such as { login: [403] }" },
  ),
  websocket: z.record(
    z.string().regex(/^[/*]/),
    object({
      name: z.string().min(1),
      id: z.string().min(1),
      error: z.string().min(1),
      replies: z.record(z.string(), z.string().min(1)),
    }).partial(),
    { error: "expected fields by the socket's path, such as { '/rpc': { name: 'action', id: 'ref' } }" },
  ),
  evidence: object({ values: z.boolean(), screenshots: z.boolean() }).partial(),
  probes,
  thresholds: z.record(
    z.string(),
    z.union([test, z.array(test).min(1)], { error: "expected tests, such as ['p(95)<500']" }),
  ),
  baseline: z.string().min(1),
  against: z.union([z.string(), object({ url: z.string(), probes: probes.optional() })]),
  maxDuration: duration,
  compare: object({
    tolerance: z.string(),
    tolerances: z.record(z.string(), z.string()),
    ruleOut: z.string(),
    only: z.array(z.string()),
    ignore: z.array(z.string()),
    inconclusive: z.enum(['pass', 'invalid']),
    allowMismatch: z.boolean(),
  }).partial(),
  repeat: z.int().min(1).max(MAX_REPEAT),
  junit: z.string().min(1),
  prometheus: z.union([z.number(), z.string()]),
  trace: z.boolean(),
  grep: z.string(),
  grepInvert: z.string(),
  project: z.string(),
  playwrightConfig: z.string().min(1),
  thinkBetween: pause,
  browsers: users.min(1),
  localAddresses: z.array(z.string()),
  broker: z.union([
    z.string(),
    object({
      url: z.string(),
      creds: z.string(),
      ca: z.string(),
      cert: z.string(),
      key: z.string(),
      allowOpen: z.boolean(),
    })
      .partial()
      .required({ url: true }),
  ]),
  machines: z.int().min(1).max(MAX_MACHINES),
  split: z.record(z.string(), positive),
  ship: z.array(z.string().min(1)),
  allowSaturation: z.boolean(),
  fastPath: z.boolean(),
  workers: z.int().min(1).max(MAX_WORKERS),
  browser: z.string(),
  out: z.string().min(1),
  dashboard: z.union([z.boolean(), z.number(), z.string()]),
  json: z.boolean(),
  audit: z.record(z.string().min(1), hook, {
    error: 'expected functions by name, such as { answers: () => keys }',
  }),
  stored: z.string().min(1),
  disruptions: z.array(
    object({
      at: duration,
      disconnect: share,
      offline: share,
      for: duration,
      reload: share,
      command: z.string().min(1),
    })
      .partial()
      .required({ at: true }),
  ),
  setup: hook,
  teardown: hook,
}).partial();

/** Of a union's complaints, the one from the form that was evidently meant. */
function innermost(issue: z.core.$ZodIssue): z.core.$ZodIssue {
  if (issue.code !== 'invalid_union') return issue;
  const inner = issue.errors
    .flat()
    .sort((a, b) => Number(b.code === 'unrecognized_keys') - Number(a.code === 'unrecognized_keys'));
  const meant = inner.find(({ code, path }) => code === 'unrecognized_keys' || path.length > 0);
  return meant ? innermost({ ...meant, path: [...issue.path, ...meant.path] }) : issue;
}

/** `source` names the file for the error. */
export function checkConfig(given: unknown, source: string): Config {
  const issues = config.safeParse(given).error?.issues.map(innermost);
  // A misspelt key also makes the right one missing, and is the better thing to say.
  const issue = issues?.find(({ code }) => code === 'unrecognized_keys') ?? issues?.[0];
  if (!issue) return given as Config;
  const path = issue.path.map(String);
  if (issue.code !== 'unrecognized_keys') {
    const problem = issue.message.replace(/^(Invalid input|Invalid option|Too small|Too big): /, '');
    throw new UsageError(
      `${source}: ${path.join('.') || 'the default export'}: ${problem}`,
      'docs/reference/config.md lists every key',
    );
  }
  const [key = ''] = issue.keys;
  const allowed = issue.message.split(' ');
  if (key === 'baseURL')
    throw new UsageError(
      `${source}: "${[...path, key].join('.')}" could send the crowd to another app than "url"`,
      'give the app as "url", or with --url',
    );
  throw new UsageError(`${source}: unknown key "${[...path, key].join('.')}"`, hintFor(key, allowed));
}

function hintFor(unknownKey: string, allowed: string[]): string {
  if (unknownKey in load.shape) return `"${unknownKey}" belongs inside "load"`;
  if (unknownKey in config.shape) return `"${unknownKey}" belongs at the top level`;
  const meant = nearest(unknownKey, allowed);
  return meant ? `did you mean "${meant}"?` : `the keys there are ${allowed.join(', ')}`;
}
