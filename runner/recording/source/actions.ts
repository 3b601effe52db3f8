// The expression for each thing that the visits did.
import { allNodes, is, type AlignedNode } from '../capture/align.ts';
import type { RecorderEvent } from '../capture/types.ts';
import type { CallWriter, ProtocolRecorder } from './recorder.ts';
import { ValueWriter } from '../values/value-writer.ts';
import type { ReplayScope, Preamble } from '../values/scope.ts';
import type { Code, Variable } from '../code/code.ts';
import { thinkCode } from './pauses.ts';
import { requestCode } from './requests.ts';

export interface RecordedAction extends Preamble {
  code: Code;
  /** Holds its result, if a later action needs that. */
  variable: Variable;
  /** The URL of a file, which may be fetched in one call with its neighbours. */
  asset?: Code;
}

export class Actions {
  /** By protocol. */
  readonly writers: ReadonlyMap<string, CallWriter>;
  private readonly values: ValueWriter;
  private readonly written = new Map<AlignedNode, RecordedAction>();

  /** `nodes` are in the order of the journey, since each may use what came before it. */
  constructor(
    nodes: AlignedNode[],
    private readonly scope: ReplayScope,
    recorders: ProtocolRecorder[],
  ) {
    this.values = new ValueWriter(scope);
    this.writers = new Map(recorders.map((one) => [one.protocol, one.createWriter(scope, this.values)]));
    for (const node of allNodes(nodes)) {
      if (is(node, 'step')) continue;
      const variable: Variable = { hint: 'done' };
      this.written.set(node, { ...this.write(node, variable), variable, ...scope.takePreamble() });
    }
  }

  get all(): RecordedAction[] {
    return [...this.written.values()];
  }

  of(node: AlignedNode): RecordedAction {
    return this.written.get(node) as RecordedAction;
  }

  private write(node: AlignedNode, variable: Variable): Pick<RecordedAction, 'code' | 'asset'> {
    if (is(node, 'think')) return { code: thinkCode(node) };
    if (is(node, 'request', 'page', 'asset')) return requestCode(node, variable, this.scope, this.values);
    if (is(node, 'leave')) return { code: 'person.leave()' };
    const own = node as AlignedNode<RecorderEvent>;
    return { code: (this.writers.get(own.first.protocol) as CallWriter).write(own, variable) };
  }
}
