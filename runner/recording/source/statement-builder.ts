// Turns aligned nodes into statements: steps, branches, and each call awaited where the browser waited for it.
import {
  allNodes,
  is,
  isInstant,
  isSubset,
  visitsOf,
  type AlignedNode,
  type Visits,
} from '../capture/align.ts';
import type { CapturedVisit } from '../capture/types.ts';
import type { BranchConditions } from '../values/conditions.ts';
import { findWaits, type WaitPoint } from './waits.ts';
import type { RecordedAction, Actions } from './actions.ts';
import { array, call, variablesIn, type Code, type Variable } from '../code/code.ts';
import { line, tally, type Statement } from './statements.ts';

function mentionsOf({ code, variables }: RecordedAction): Variable[] {
  return variablesIn([code, ...variables.map(({ value = '' }) => value)]);
}

function describe(nodes: AlignedNode[]): string {
  const names = allNodes(nodes).flatMap(({ first }) => {
    if (first.kind === 'leave') return 'leaving';
    return 'name' in first ? first.name : [];
  });
  return [...new Set(names)].slice(0, 3).join(', ') || 'a pause';
}

export class StatementBuilder {
  private readonly uses: Map<Variable, number>;
  private waits = new Map<AlignedNode, WaitPoint>();
  /** Calls that have been sent, and whose wait comes later. */
  private readonly pending = new Set<AlignedNode>();
  /** Visits that have chosen to leave. */
  private readonly gone = new Set<CapturedVisit>();

  constructor(
    private readonly actions: Actions,
    private readonly conditions: BranchConditions,
  ) {
    this.uses = tally(actions.all.flatMap(mentionsOf));
    for (const variable of actions.all.flatMap(({ variables }) => variables))
      variable.isInline = !variable.isPinned && this.uses.get(variable) === 1;
  }

  write(nodes: AlignedNode[], visits: Visits): Statement[] {
    this.waits = findWaits(nodes);
    return this.block(nodes, visits);
  }

  private block(nodes: AlignedNode[], visits: Visits): Statement[] {
    const statements: Statement[] = [];
    for (let from = 0, to = 0; from < nodes.length; from = to) {
      const own = visitsOf(nodes[from] as AlignedNode);
      const isAlike = (node: AlignedNode | undefined): boolean =>
        node?.seen.size === own.size && isSubset(visitsOf(node), own);
      while (isAlike(nodes[to])) to++;
      const run = nodes.slice(from, to);
      const among = new Set([...visits].filter((visit) => !this.gone.has(visit)));
      if (isSubset(among, own)) statements.push(...this.sequence(run));
      else {
        const body = this.sequence(run, own);
        statements.push({
          kind: 'if',
          test: this.conditions.of(own, among),
          body,
          what: describe(run),
          warnings: [],
        });
        statements.push(...this.awaitsDue(run.at(-1) as AlignedNode));
      }
    }
    return statements;
  }

  /** In a `branch`, the wait for a call that other visits made too is left until after the branch. */
  private sequence(run: AlignedNode[], branch?: Visits): Statement[] {
    const statements: Statement[] = [];
    for (let index = 0; index < run.length;) {
      const node = run[index] as AlignedNode;
      const group = is(node, 'step') ? [node] : this.group(run, index);
      if (is(node, 'step')) {
        const body = [...this.awaitsDue(node, 'at'), ...this.block(node.children, visitsOf(node))];
        statements.push({ kind: 'step', name: node.first.name, body, warnings: [] });
      } else statements.push(...this.send(group));
      if (is(node, 'leave')) for (const visit of node.seen.keys()) this.gone.add(visit);
      index += group.length;
      for (const one of group)
        statements.push(...this.awaitsDue(one, undefined, index === run.length ? branch : undefined));
    }
    return statements;
  }

  /** The calls from `index` on that went out side by side and were awaited together, or else that one alone. */
  private group(run: AlignedNode[], index: number): AlignedNode[] {
    const first = run[index] as AlignedNode;
    const last = this.waits.get(first)?.node;
    const isAlong = (node: AlignedNode | undefined): boolean =>
      node !== undefined &&
      !is(node, 'step') &&
      !isInstant(node) &&
      this.waits.get(node) === this.waits.get(first) &&
      !this.uses.has(this.actions.of(node).variable);
    let end = last ? run.indexOf(last) + 1 : index + 1;
    // Their wait comes later, so they share one promise, unless a result is needed.
    if (end <= index || (last && is(last, 'step'))) {
      end = index;
      while (isAlong(run[end])) end++;
    }
    const group = run.slice(index, Math.max(index + 1, end));
    const isApart = (node: AlignedNode): boolean => {
      if (is(node, 'step') || isInstant(node) || this.waits.get(node)?.node !== last) return true;
      const action = this.actions.of(node);
      // What has to be waited for first may come only once the earlier ones are sent.
      const waitsFirst = node !== first && action.variables.some(({ isPinned }) => isPinned);
      return (
        waitsFirst ||
        mentionsOf(action).some((one) => group.some((it) => this.actions.of(it)?.variable === one))
      );
    };
    return group.some(isApart) ? [first] : group;
  }

  private send(group: AlignedNode[]): Statement[] {
    const first = group[0] as AlignedNode;
    const actions = group.map((node) => this.actions.of(node));
    const { code, variable } = actions[0] as RecordedAction;
    const warnings = actions.flatMap((action) => action.warnings);
    const preamble = actions
      .flatMap(({ variables }) => variables)
      .filter((one) => !one.isInline && this.uses.has(one))
      .map((one) => line(one.value ?? '', [one]));
    const wait = this.waits.get(first);
    if (isInstant(first)) return [...preamble, line(code, [], warnings)];
    if (is(first, 'think') || wait?.node === group.at(-1)) {
      const [declares, awaited] = this.together(actions);
      return [...preamble, line(['await ', awaited], declares, warnings)];
    }
    // A session's calls are served in order, so waiting for a later one waits for this one too.
    const isCovered =
      wait &&
      is(first, 'method', 'subscription') &&
      is(wait.node, 'method') &&
      this.waits.get(wait.node) === wait;
    const sent = group.length > 1 ? this.together(actions)[1] : code;
    if ((!wait || isCovered) && !this.uses.has(variable))
      return [...preamble, line(['void ', sent], [], warnings)];
    if (group.length > 1) variable.hint = 'sent';
    variable.isPending = true;
    if (wait) this.pending.add(first);
    return [...preamble, line(sent, [variable], warnings)];
  }

  /** One expression for calls that are sent side by side, and the variables for their results. */
  private together(actions: RecordedAction[]): [declares: (Variable | undefined)[], code: Code] {
    const assets = actions.flatMap(({ asset }) => (asset === undefined ? [] : [asset]));
    const others = actions.filter(({ asset }) => asset === undefined);
    const codes = [
      ...others.map(({ code }) => code),
      ...(assets.length > 0 ? [call('http.assets', array(assets))] : []),
    ];
    const declares = codes
      .map((_, index) => others[index]?.variable)
      .map((one) => (one && this.uses.has(one) ? one : undefined));
    return [
      declares.some(Boolean) ? declares : [],
      codes.length > 1 ? call('Promise.all', array(codes)) : codes,
    ];
  }

  /** The `await` for the calls whose wait falls just after a node, or with `edge`, just inside a step. */
  private awaitsDue(node: AlignedNode, edge?: 'at', branch?: Visits): Statement[] {
    const due = [...this.pending].filter((action) => {
      const wait = this.waits.get(action);
      const isHere = wait?.node === node && wait.edge === (edge ?? (is(node, 'step') ? 'doneAt' : 'at'));
      return isHere && (!branch || isSubset(visitsOf(action), branch));
    });
    for (const action of due) this.pending.delete(action);
    const promises = due.map((action) => ({ bare: this.actions.of(action).variable }));
    if (promises.length === 0) return [];
    return [line(['await ', promises.length > 1 ? call('Promise.all', array(promises)) : promises])];
  }
}
