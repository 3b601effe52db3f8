// Writes methods and subscriptions as calls of a journey's `ddp`.
import { derivedId } from '../../protocols/ddp/ids.ts';
import { is, type AlignedNode } from '../capture/align.ts';
import {
  eventsOf,
  isObject,
  type CapturedCall,
  type CapturedLink,
  type CapturedVisit,
  type Json,
  type CapturedStop,
  type RecorderEvent,
} from '../capture/types.ts';
import { Handles } from '../source/handles.ts';
import type { CallWriter } from '../source/recorder.ts';
import { array, call, object, property, quote, singular, type Code, type Variable } from '../code/code.ts';
import { EXPECTING } from '../code/helpers.ts';
import { collectionHolding } from '../values/documents.ts';
import type { ValueWriter } from '../values/value-writer.ts';
import type { ReplayScope } from '../values/scope.ts';
import { varies, type Slot } from '../values/origins.ts';
import { inside, slotOf } from '../values/slots.ts';
import { plainPassword } from './values.ts';

/** How many ids one call may derive from its seed, in one collection. */
const MAX_INSERTS = 50;

function field(slot: Slot, key: string): Slot {
  return inside(slot, key, (value) => (isObject(value) ? value[key] : undefined));
}

/** The sorted keys of the object in a slot, or none if the visits had different keys. */
function commonKeys({ samples }: Slot): string[] {
  const keys = samples.map((one) => ({
    ...one,
    value: isObject(one.value) ? Object.keys(one.value).sort() : [],
  }));
  return varies(keys) ? [] : (keys[0]?.value ?? []);
}

function resultName({ first, seen }: AlignedNode<CapturedCall>): string {
  if (first.kind === 'subscription') return `${first.name} subscription`;
  if (first.name === 'login' || first.name === 'createUser') return 'account';
  const [visit] = seen.keys();
  const collection = visit && collectionHolding(visit, first.result);
  return collection ? `${singular(collection)} id` : `${first.name} result`;
}

export class DdpWriter implements CallWriter {
  private readonly handles = new Handles();

  constructor(
    private readonly scope: ReplayScope,
    private readonly values: ValueWriter,
  ) {}

  write(node: AlignedNode<RecorderEvent>, variable: Variable): Code {
    if (is(node, 'method', 'subscription')) return this.call(node, variable);
    // What is left is `connect` or `disconnect`.
    return is(node, 'stop') ? this.stop(node) : `ddp.${node.first.kind}()`;
  }

  options(visits: CapturedVisit[], app: URL, warnings: string[]): Code[] {
    const sockets = visits.flatMap(
      (visit) =>
        eventsOf(visit).find((event): event is CapturedLink => event.kind === 'connect')?.endpoint ?? [],
    );
    const share = (transport: string): number => sockets.filter((one) => one.transport === transport).length;
    const [socket] = sockets.toSorted((a, b) => share(b.transport) - share(a.transport));
    if (!socket) return [];
    if (share(socket.transport) < sockets.length)
      warnings.push(
        `The visits used different transports; all replays use the commonest, ${socket.transport}.`,
      );
    const kept = [...this.scope.collections].map(quote);
    return [
      `transport: ${quote(socket.transport)}`,
      ...(socket.path === '/' && app.pathname === '/' ? [] : [`url: ${quote(socket.path)}`]),
      ['documents: ', kept.length > 0 ? array(kept) : 'false'],
    ];
  }

  private stop({ seen }: AlignedNode<CapturedStop>): Code {
    return [this.handles.of([...seen.values()].map(({ subscription }) => subscription)), '.stop()'];
  }

  private call(node: AlignedNode<CapturedCall>, variable: Variable): Code {
    const { kind, name } = node.first;
    const calls = [...node.seen.values()];
    const params = slotOf(node, `${name}: params`, (one) => one.params);
    const seed = calls.some((one) => one.seed !== undefined) ? this.addSeed(node) : undefined;
    const items = (): Code[] => this.values.items(params);
    let code: Code;
    if (kind === 'subscription') code = call('ddp.subscribe', quote(name), ...items());
    else if (seed) code = call('ddp.apply', quote(name), array(items()), object([['seed: ', seed]]));
    else code = this.accountCall(name, params) ?? call('ddp.call', quote(name), ...items());
    variable.hint = resultName(node);
    if (kind === 'method') this.scope.addResult(node, variable);
    else this.handles.add(node, variable);

    const errors = calls.flatMap(({ error }) => error ?? []);
    if (errors.length === 0) return code;
    const codes = [...new Set(errors)].map((error) => this.scope.literal(error, 'error', false));
    this.scope.warn(
      { where: name },
      `failed in ${errors.length} of ${calls.length} browser visits; a replay accepts the same error`,
    );
    return call([code, '.catch'], call(EXPECTING, ...codes));
  }

  /** Declares a call's `randomSeed`. The ids that it gives are known before the call is sent, and may be among its parameters. */
  private addSeed({ first, seen }: AlignedNode<CapturedCall>): Variable {
    const { scope } = this;
    const seed = scope.bind({ hint: 'seed', value: 'ddp.seed()' });
    const published = scope.visits.flatMap(({ changes }) => changes.map(({ collection }) => collection));
    const named = first.name.split(/[./]/).find(Boolean) ?? '';
    const collections = [...new Set([...published, named, named.toLowerCase()])];
    const ids = new Map<CapturedVisit, Json>();
    for (const [visit, { seed: text }] of seen) {
      const derive = (name: string): string[] =>
        Array.from({ length: MAX_INSERTS }, (_, nth) => derivedId(text ?? '', name, nth));
      if (text !== undefined) ids.set(visit, collections.map(derive));
    }
    scope.addOrigin({
      valueIn: (visit) => ids.get(visit),
      code: ([index = 0, nth = 0]) =>
        call([seed, '.id'], quote(collections[Number(index)] ?? ''), ...(nth ? [String(nth)] : [])),
      isFromApp: true,
    });
    return seed;
  }

  /** Meteor's own sign-in, as `ddp.login`, `createUser` or `logout`. With these, a replay that reconnects signs in again. */
  private accountCall(name: string, params: Slot<Json[]>): Code | undefined {
    if (name === 'logout' && params.samples.every(({ value }) => value.length === 0)) return 'ddp.logout()';
    const options = inside(params, 0, (value) => (value.length === 1 ? value[0] : null));
    const keys = commonKeys(options);
    const entry = (slot: Slot, key: string, as = key): Code =>
      property(as, this.values.value(field(slot, key)));
    if (name === 'login' && keys.join() === 'resume')
      return call('ddp.login', object([entry(options, 'resume', 'token')]));
    const user = field(options, 'user');
    const isLogin =
      name === 'login' &&
      /^(code,)?password,user$/.test(keys.join()) &&
      /^(username|email|id)$/.test(commonKeys(user).join());
    if (!isLogin && !(name === 'createUser' && keys.includes('password'))) return undefined;
    const plain = plainPassword(field(options, 'password'), this.scope.secrets);
    if (!plain) return undefined;
    const others = isLogin
      ? commonKeys(user).map((key) => entry(user, key))
      : keys.filter((key) => key !== 'password').map((key) => entry(options, key));
    const code = isLogin && keys.includes('code') ? [entry(options, 'code')] : [];
    return call(`ddp.${name}`, object([...others, property('password', this.values.value(plain)), ...code]));
  }
}
