// Captured visits → the source of a protocol journey. No I/O.
import { UsageError } from '../core/errors.ts';
import { formatCount, plural } from '../core/format.ts';
import { align, allNodes, is, type Node } from './align.ts';
import { allEvents, type Capture, type Json } from './capture/types.ts';
import { Actions } from './source/actions.ts';
import { array, quote, visible, type Code } from './source/code.ts';
import { globalsOf, placeConditions, printFile } from './source/file.ts';
import { comment } from './source/layout.ts';
import { foldLoops } from './source/loops.ts';
import { Script } from './source/script.ts';
import { everyStatement, line } from './source/statements.ts';
import { unseenBranches } from './values/draws.ts';
import { Ledger } from './values/ledger.ts';
import { personalPaths } from './values/paths.ts';
import { Secrets } from './values/secrets.ts';

/** Calls, requests, steps and pauses in one visit. Beyond this nobody could read the file, and aligning grows slow. */
const MAX_EVENTS = 2000;

export interface Setting {
  /** The journey's. */
  name: string;
  app: URL;
  /** What the config's `setup` returned. */
  shared?: Json;
  env: Record<string, string | undefined>;
  /** From the config and the environment. */
  secrets: string[];
  /** What was noticed outside the visits. */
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
}

function checkSize(visits: Capture[]): void {
  const most = Math.max(...visits.map(({ login, events }) => allEvents([...login, ...events]).length));
  if (most <= MAX_EVENTS) return;
  throw new UsageError(
    `a visit made ${formatCount(most)} calls, requests, steps and pauses; a recording holds ${formatCount(MAX_EVENTS)}`,
    'record a shorter journey, and repeat its calls in the file',
  );
}

function optionsOf(visits: Capture[], { app }: Setting, ledger: Ledger, warnings: string[]): Code[] {
  const sockets = visits.flatMap(({ socket }) => socket ?? []);
  const share = (transport: string): number => sockets.filter((one) => one.transport === transport).length;
  const [socket] = sockets.sort((a, b) => share(b.transport) - share(a.transport));
  if (!socket) return [];
  if (share(socket.transport) < sockets.length)
    warnings.push(
      `The visits used different transports; all replays use the commonest, ${socket.transport}.`,
    );
  const kept = [...ledger.collections].map(quote);
  return [
    `transport: ${quote(socket.transport)}`,
    ...(socket.path === '/' && app.pathname === '/' ? [] : [`url: ${quote(socket.path)}`]),
    ['documents: ', kept.length > 0 ? array(kept) : 'false'],
  ];
}

function hasTraffic(nodes: Node[]): boolean {
  return allNodes(nodes).some((node) => !is(node, 'step', 'think', 'leave'));
}

export function compose(visits: Capture[], setting: Setting): Recording {
  checkSize(visits);
  const [loginNodes, bodyNodes] = [align(visits, 'login'), align(visits, 'events')];
  if (!hasTraffic([...loginNodes, ...bodyNodes])) {
    throw new UsageError(
      `the journey sent nothing to ${setting.app.host}, so there is nothing to record`,
      'check that --url names the host that the journey opens',
    );
  }
  const secrets = new Secrets(visits, setting.name, setting.env, setting.secrets);
  const ledger = new Ledger(visits, secrets, setting.shared);
  const script = new Script(new Actions([...loginNodes, ...bodyNodes], ledger), ledger.conditions);
  const part = (nodes: Node[]): ReturnType<typeof foldLoops> =>
    foldLoops(script.write(nodes, new Set(visits)));
  const [login, body] = [part(loginNodes), part(bodyNodes)];
  // A later visit starts on a new page, so the first one must too.
  if (allNodes(loginNodes).some((node) => is(node, 'method', 'subscription', 'connect')))
    login.push(line('await ddp.disconnect()'));
  placeConditions([login, body], ledger.conditions);

  const general = [
    ...setting.warnings,
    ...visits.flatMap(({ omissions }) => omissions),
    ...unseenBranches(visits),
  ];
  if (visits.length < 3)
    general.push(
      `With ${plural(visits.length, 'visit')}, what varies cannot be told from what is constant. Record more --visits.`,
    );
  const outline = { name: setting.name, login, body, options: optionsOf(visits, setting, ledger, general) };
  const environment = globalsOf(outline).flatMap((variable) => secrets.environment.get(variable) ?? []);
  const columns = [...ledger.columns];
  const needs = [
    columns.length > 0 && `It needs --data with the columns ${columns.join(', ')}.`,
    environment.length > 0 &&
      `It needs ${environment.map(({ name }) => name).join(', ')} in the environment.`,
  ].filter((need) => need !== false);
  const told = (texts: string[]): string[] => [...new Set(texts)].map((text) => secrets.hide(text));
  const header = [...needs, ...told(general).map((text) => `Check: ${text}`)].flatMap((text) =>
    comment(visible(text), ''),
  );
  const statements = everyStatement([...login, ...body]);
  for (const statement of statements) statement.doubts = told(statement.doubts);
  return {
    source: [...header, printFile(outline)].join('\n'),
    warnings: told([...general, ...statements.flatMap(({ doubts }) => doubts)]),
    environment,
    columns,
    hasLogin: login.length > 0,
    flaws: [...ledger.shared, ...personalPaths(visits)].map(
      (where) =>
        `each recorded visit had a value of its own at ${where}, whose origin was not found, so replays would share them`,
    ),
  };
}
