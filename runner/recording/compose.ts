// Turns captured visits into the source of a protocol journey. No I/O.
import { UsageError } from '../core/errors.ts';
import { formatCount, plural } from '../core/format.ts';
import { align, allNodes, is, type AlignedNode } from './capture/align.ts';
import { foldCodes } from './capture/codes.ts';
import { eventsOf, type CapturedVisit, type Json } from './capture/types.ts';
import { Actions } from './source/actions.ts';
import { escapeInvisible } from './code/code.ts';
import { globalsOf, placeConditions, printFile } from './source/file.ts';
import { comment } from './code/layout.ts';
import { foldLoops } from './source/loops.ts';
import { StatementBuilder } from './source/statement-builder.ts';
import { everyStatement, line } from './source/statements.ts';
import { unseenBranches } from './values/draws.ts';
import { ReplayScope } from './values/scope.ts';
import { PLAIN_ENCODER } from './values/encoder.ts';
import { Secrets } from './values/secrets.ts';
import { forksIn } from './forks.ts';
import { RECORDERS } from './recorders.ts';

/** Calls, requests, steps and pauses in one visit. Beyond this nobody could read the file, and aligning grows slow. */
const MAX_EVENTS = 2000;

export interface ComposeOptions {
  /** The journey's name. */
  name: string;
  app: URL;
  /** What the config's `setup` returned. */
  shared?: Json;
  env: Record<string, string | undefined>;
  /** The secrets in the config and the environment. */
  secrets: string[];
  /** Warnings that do not come from the visits' own events. */
  warnings: string[];
}

export interface Recording {
  source: string;
  warnings: string[];
  /** The variables that the file reads, with the values that the browsers used. `isNew` unless it is set already. */
  environment: { name: string; value: string; isNew: boolean }[];
  columns: string[];
  hasLogin: boolean;
  /** Why its replays cannot stand for new people, a clause each. */
  flaws: string[];
  /** Why they may not, though the app should answer them as it did the browsers. */
  doubts: string[];
}

function checkSize(visits: CapturedVisit[]): void {
  const most = Math.max(...visits.map((visit) => eventsOf(visit).length));
  if (most <= MAX_EVENTS) return;
  throw new UsageError(
    `a visit made ${formatCount(most)} calls, requests, steps and pauses; a recording holds ${formatCount(MAX_EVENTS)}`,
    'record a shorter journey, and repeat its calls in the file',
  );
}

function hasTraffic(nodes: AlignedNode[]): boolean {
  return allNodes(nodes).some((node) => !is(node, 'step', 'think', 'leave'));
}

export function compose(visits: CapturedVisit[], setting: ComposeOptions): Recording {
  checkSize(visits);
  foldCodes(visits);
  const loginNodes = align(visits, 'login');
  const bodyNodes = align(visits, 'events');
  const nodes = [...loginNodes, ...bodyNodes];
  if (!hasTraffic(nodes)) {
    throw new UsageError(
      `the journey sent nothing to ${setting.app.host}, so there is nothing to record`,
      'check that --url names the host that the journey opens',
    );
  }
  const secrets = new Secrets(visits, setting.name, setting.env, setting.secrets);
  const spoken = new Set(visits.flatMap(eventsOf).map((event) => 'protocol' in event && event.protocol));
  const recorders = RECORDERS.filter(({ protocol }) => spoken.has(protocol));
  const encoder = recorders.find((one) => one.encoder)?.encoder ?? PLAIN_ENCODER;
  const scope = new ReplayScope(visits, encoder, secrets, setting.shared);
  const actions = new Actions(nodes, scope, recorders);
  const script = new StatementBuilder(actions, scope.conditions);
  const part = (some: AlignedNode[]): ReturnType<typeof foldLoops> =>
    foldLoops(script.write(some, new Set(visits)));
  const login = part(loginNodes);
  const body = part(bodyNodes);
  // A later visit starts on a new page, so the first one must too.
  const linked = allNodes(loginNodes).find((node) => is(node, 'method', 'subscription', 'connect'));
  if (linked) login.push(line(`await ${linked.first.protocol}.disconnect()`));
  placeConditions([login, body], scope.conditions);

  const general = [
    ...setting.warnings,
    ...visits.flatMap(({ omissions }) => omissions),
    ...unseenBranches(visits),
  ];
  if (visits.length < 3)
    general.push(
      `With ${plural(visits.length, 'visit')}, what varies cannot be told from what is constant. Record more --visits.`,
    );
  const options = [...actions.writers.values()].flatMap(
    (writer) => writer.options?.(visits, setting.app, general) ?? [],
  );
  const defineJourney = recorders.find((one) => one.defineJourney)?.defineJourney ?? 'protocolJourney';
  const clients = recorders.map(({ protocol }) => protocol);
  const outline = { name: setting.name, defineJourney, clients, login, body, options };
  const environment = globalsOf(outline).flatMap((variable) => secrets.environment.get(variable) ?? []);
  const columns = [...scope.columns];
  const needs = [
    columns.length > 0 && `It needs --data with the columns ${columns.join(', ')}.`,
    environment.length > 0 &&
      `It needs ${environment.map(({ name }) => name).join(', ')} in the environment.`,
  ].filter((need) => need !== false);
  const redacted = (texts: string[]): string[] => [...new Set(texts)].map((text) => secrets.hide(text));
  const header = [...needs, ...redacted(general).map((text) => `Check: ${text}`)].flatMap((text) =>
    comment(escapeInvisible(text), ''),
  );
  const statements = everyStatement([...login, ...body]);
  for (const statement of statements) statement.warnings = redacted(statement.warnings);
  return {
    source: [...header, printFile(outline)].join('\n'),
    warnings: redacted([...general, ...statements.flatMap(({ warnings }) => warnings)]),
    environment,
    columns,
    hasLogin: login.length > 0,
    flaws: redacted([...visits.flatMap(({ flaws }) => flaws), ...forksIn(nodes, scope), ...scope.flaws]),
    doubts: redacted(scope.doubts),
  };
}
