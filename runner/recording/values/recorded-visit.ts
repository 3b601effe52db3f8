// What has no known cause, a replay copies from one recorded visit, which it draws at its start. Separate draws would
// break what held in every visit: that each stimulus came once, or that it came with its own category.
import type { Visits } from '../capture/align.ts';
import type { CapturedVisit } from '../capture/types.ts';
import { array, call, type Code, type Variable } from '../code/code.ts';

export class RecordedVisit {
  /** Holds the number of the visit that was drawn. */
  readonly variable: Variable;

  constructor(private readonly visits: CapturedVisit[]) {
    const value = call('random.int', '0', String(visits.length - 1));
    this.variable = { hint: 'recorded visit', value, isPinned: true };
  }

  /** One value for each recorded visit. A replay may come where its visit did not, so those borrow from the others. */
  column<Value>(values: ReadonlyMap<CapturedVisit, Value>): Value[] {
    const lenders = this.visits.filter((visit) => values.has(visit));
    let borrowed = 0;
    const sourceOf = (visit: CapturedVisit): CapturedVisit =>
      values.has(visit) ? visit : (lenders[borrowed++ % lenders.length] as CapturedVisit);
    return this.visits.map((visit) => values.get(sourceOf(visit)) as Value);
  }

  /** The expression for the drawn visit's item of a column. */
  itemOf(column: Code): Code {
    return [column, '[', this.variable, ']!'];
  }

  /** The expression that holds if the drawn visit is one of `visits`, for replays that came where `among` did. */
  isOneOf(visits: Visits, among: Visits): Code {
    const column = this.column(new Map([...among].map((visit) => [visit, visits.has(visit)])));
    const numbers = column.flatMap((holds, index) => (holds ? String(index) : []));
    return [array(numbers), call('.includes', this.variable)];
  }
}
