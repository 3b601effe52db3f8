import type { AlignedNode } from '../capture/align.ts';
import type { CapturedEvent } from '../capture/types.ts';
import type { Code, Variable } from '../code/code.ts';

/** The variables that hold what a visit has opened, such as its sockets and subscriptions. */
export class Handles {
  private readonly variables = new Map<CapturedEvent, Variable>();

  add({ seen }: AlignedNode, variable: Variable): void {
    for (const event of seen.values()) this.variables.set(event, variable);
  }

  /** `opened` has an event for each visit. Where those differ, a replay uses the latest of them that it has made. */
  of(opened: CapturedEvent[]): Code {
    const [bare, ...others] = new Set(opened.flatMap((event) => this.variables.get(event) ?? []));
    return others.reduce<Code>(
      (earlier, one) => ['(', { bare: one }, ' ?? ', earlier, ')'],
      bare ? { bare } : '',
    );
  }
}
