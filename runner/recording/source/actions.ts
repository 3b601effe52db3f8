// The expression for each thing that the visits did.
import { allNodes, is, type Node } from '../align.ts';
import { isObject, type Call, type Event, type Json } from '../capture/types.ts';
import { collectionHolding } from '../values/documents.ts';
import { Explainer } from '../values/explain.ts';
import type { Ledger, Preamble } from '../values/ledger.ts';
import { varies, type Slot } from '../values/origins.ts';
import { inside, slotOf } from '../values/slots.ts';
import { array, call, object, property, quote, singular } from './code.ts';
import type { Code, Variable } from './code.ts';
import { EXPECTING } from './helpers.ts';
import { thinkCode } from './pauses.ts';
import { requestCode } from './requests.ts';

export interface Action extends Preamble {
  code: Code;
  /** For its result. */
  variable: Variable;
  /** A file, which may be fetched in one call with its neighbours. */
  asset?: Code;
}

function field(slot: Slot, key: string): Slot {
  return inside(slot, key, (value) => (isObject(value) ? value[key] : undefined));
}

function resultName({ first, seen }: Node<Call>): string {
  if (first.kind === 'subscription') return `${first.name} subscription`;
  if (first.name === 'login' || first.name === 'createUser') return 'account';
  const [visit] = seen.keys();
  const collection = visit && collectionHolding(visit, first.result);
  return collection ? `${singular(collection)} id` : `${first.name} result`;
}

export class Actions {
  private readonly explain: Explainer;
  private readonly written = new Map<Node, Action>();
  private readonly subscriptions = new Map<Event, Variable>();

  /** In the order of the journey, since each may use what came before it. */
  constructor(
    nodes: Node[],
    private readonly ledger: Ledger,
  ) {
    this.explain = new Explainer(ledger);
    for (const node of allNodes(nodes)) {
      if (is(node, 'step')) continue;
      const variable: Variable = { hint: 'done' };
      this.written.set(node, { ...this.write(node, variable), variable, ...ledger.takePreamble() });
    }
  }

  get all(): Action[] {
    return [...this.written.values()];
  }

  of(node: Node): Action {
    return this.written.get(node) as Action;
  }

  private write(node: Node, variable: Variable): Pick<Action, 'code' | 'asset'> {
    if (is(node, 'think')) return { code: thinkCode(node) };
    if (is(node, 'method', 'subscription')) return { code: this.call(node, variable) };
    if (is(node, 'request', 'page', 'asset')) return requestCode(node, variable, this.ledger, this.explain);
    if (is(node, 'stop')) {
      const handles = new Set(
        [...node.seen.values()].map((stop) => this.subscriptions.get(stop.subscription)),
      );
      const [bare, ...others] = [...handles].filter((handle) => handle !== undefined);
      // Where the visits stopped different ones, the latest that this replay has made.
      const handle = others.reduce<Code>(
        (earlier, one) => ['(', { bare: one }, ' ?? ', earlier, ')'],
        bare ? { bare } : '',
      );
      return { code: [handle, '.stop()'] };
    }
    return { code: is(node, 'leave') ? 'person.leave()' : `ddp.${node.first.kind}()` };
  }

  private call(node: Node<Call>, variable: Variable): Code {
    const { kind, name } = node.first;
    const calls = [...node.seen.values()];
    const params = slotOf(node, `${name}: params`, (one) => one.params);
    const seed = calls.some((one) => one.seed !== undefined) ? this.ledger.addSeed(node) : undefined;
    const items = (): Code[] => this.explain.items(params);
    let code: Code;
    if (kind === 'subscription') code = call('ddp.subscribe', quote(name), ...items());
    else if (seed) code = call('ddp.apply', quote(name), array(items()), object([['seed: ', seed]]));
    else code = this.account(name, params) ?? call('ddp.call', quote(name), ...items());
    variable.hint = resultName(node);
    if (kind === 'method') this.ledger.addResult(node, variable);
    else for (const one of calls) this.subscriptions.set(one, variable);

    const errors = calls.flatMap(({ error }) => error ?? []);
    if (errors.length === 0) return code;
    const codes = [...new Set(errors)].map((error) => this.ledger.literal(error, 'error', false));
    this.ledger.doubt(
      { where: name },
      `failed in ${errors.length} of ${calls.length} browser visits; a replay accepts the same error`,
    );
    return call([code, '.catch'], call(EXPECTING, ...codes));
  }

  /** Meteor's own sign-in, in the shapes that `ddp` has words for. With these, a replay that reconnects signs in again. */
  private account(name: string, params: Slot<Json[]>): Code | undefined {
    if (name === 'logout' && params.samples.every(({ value }) => value.length === 0)) return 'ddp.logout()';
    const keysOf = ({ samples }: Slot): string[] => {
      const keys = samples.map((one) => ({
        ...one,
        value: isObject(one.value) ? Object.keys(one.value).sort() : [],
      }));
      return varies(keys) ? [] : (keys[0]?.value ?? []);
    };
    const options = inside(params, 0, (value) => (value.length === 1 ? value[0] : null));
    const keys = keysOf(options);
    const entry = (slot: Slot, key: string, as = key): Code =>
      property(as, this.explain.value(field(slot, key)));
    if (name === 'login' && keys.join() === 'resume')
      return call('ddp.login', object([entry(options, 'resume', 'token')]));
    const user = field(options, 'user');
    const isLogin =
      name === 'login' &&
      keys.join() === 'password,user' &&
      /^(username|email|id)$/.test(keysOf(user).join());
    if (!isLogin && !(name === 'createUser' && keys.includes('password'))) return undefined;
    const plain = this.explain.plainPassword(field(options, 'password'));
    if (!plain) return undefined;
    const others = isLogin
      ? keysOf(user).map((key) => entry(user, key))
      : keys.filter((key) => key !== 'password').map((key) => entry(options, key));
    return call(`ddp.${name}`, object([...others, property('password', this.explain.value(plain))]));
  }
}
