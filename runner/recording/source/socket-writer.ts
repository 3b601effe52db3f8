// Writes the events of any protocol whose client opens sockets, sends on them and receives from them.
import { is, isAnswered, type AlignedNode } from '../capture/align.ts';
import type {
  CapturedPush,
  CapturedSend,
  CapturedSocket,
  Json,
  RecorderEvent,
  SocketEvent,
} from '../capture/types.ts';
import { call, object, property, type Code, type Variable } from '../code/code.ts';
import { REFUSED_WITH } from '../code/helpers.ts';
import type { ReplayScope } from '../values/scope.ts';
import { slotOf } from '../values/slots.ts';
import type { ValueWriter } from '../values/value-writer.ts';
import { Handles } from './handles.ts';
import type { CallWriter } from './recorder.ts';
import { urlCode } from './urls.ts';

/** How one protocol's client spells each thing. */
export interface SocketSyntax {
  /** The function that opens a socket, given its address and options. */
  open: string;
  /** What to call the variable that holds one. */
  noun: string;
  /** The method that begins a subscription on a socket, and the call that ends it. */
  within?: { open: string; close: string };
  /** The method and its arguments, such as `.emit('typing')`. */
  send?(node: AlignedNode<CapturedSend>, params: Code[], scope: ReplayScope): Code;
  /** The arguments of `receive`. By default, the push's selector. */
  selector?(push: CapturedPush, scope: ReplayScope): Code[];
}

export class SocketWriter implements CallWriter {
  private readonly handles = new Handles();

  constructor(
    private readonly syntax: SocketSyntax,
    private readonly scope: ReplayScope,
    private readonly values: ValueWriter,
  ) {}

  write(given: AlignedNode<RecorderEvent>, variable: Variable): Code {
    if (is(given, 'open'))
      return given.first.within ? this.subscribe(given, variable) : this.open(given, variable);
    const node = given as AlignedNode<Exclude<SocketEvent, CapturedSocket>>;
    const socket = this.handles.of([...node.seen.values()].map((event) => event.socket));
    if (is(node, 'send')) return [socket, this.send(node, variable)];
    if (!is(node, 'receive'))
      return [socket, (node.first.socket.within && this.syntax.within?.close) ?? '.close()'];
    variable.hint = node.first.name;
    const selector = this.syntax.selector?.(node.first, this.scope) ?? [
      this.scope.literal(node.first.selector, '', false),
    ];
    this.scope.addResult(node, variable);
    return [socket, call('.receive', ...selector)];
  }

  private open(node: AlignedNode<CapturedSocket>, variable: Variable): Code {
    const { syntax, scope, values } = this;
    const url = urlCode(node, scope, values);
    const options = optionsCode(node, values);
    variable.hint = syntax.noun;
    this.handles.add(node, variable);
    scope.addResult(node, variable);
    return call(syntax.open, url, ...(options.length > 0 ? [object(options)] : []));
  }

  private subscribe(node: AlignedNode<CapturedSocket>, variable: Variable): Code {
    const socket = this.handles.of([...node.seen.values()].flatMap(({ within }) => within ?? []));
    const params = slotOf(node, `${node.first.name}: params`, ({ options }) => options.params as Json[]);
    variable.hint = `${node.first.name} subscription`;
    this.handles.add(node, variable);
    return [socket, call(this.syntax.within?.open ?? '', ...this.values.items(params))];
  }

  private send(node: AlignedNode<CapturedSend>, variable: Variable): Code {
    const { syntax, scope, values } = this;
    const { name } = node.first;
    const code =
      syntax.send?.(node, values.items(slotOf(node, `${name}: message`, (one) => one.params)), scope) ?? '';
    if (!isAnswered(node)) return code;
    variable.hint = `${name} reply`;
    scope.addResult(node, variable);
    const errors = [...node.seen.values()].flatMap(({ error }) => error ?? []);
    if (errors.length === 0) return code;
    scope.warn(
      { where: name },
      `was refused in ${errors.length} of ${node.seen.size} browser visits; a replay accepts the same refusal`,
    );
    const codes = [...new Set(errors)].map((error) => scope.literal(error, 'error', false));
    return call([code, '.catch'], call(REFUSED_WITH, ...codes));
  }
}

/** The options that all visits gave. A visit that was too short to upgrade its connection has one too many. */
function optionsCode(node: AlignedNode<CapturedSocket>, values: ValueWriter): Code[] {
  const sockets = [...node.seen.values()];
  const keys = Object.keys(node.first.options).filter((key) =>
    sockets.every(({ options }) => key in options),
  );
  return keys.map((key) => {
    const slot = slotOf(node, `${node.first.name}: ${key}`, ({ options }) => options[key] ?? null);
    return property(key, values.value(slot));
  });
}
