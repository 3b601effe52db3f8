// What results keep of a MongoDB query: its fields and operators, and none of its values.
import { isObject } from './shapes.ts';

const LOGICAL = ['$and', '$or', '$nor'];
const NESTING = ['$elemMatch', '$not'];
const OPERATOR = /^\$[a-zA-Z]+$/;
const FIELD = /^[A-Za-z_][A-Za-z_-]{0,39}\d{0,2}$/;
/** Meteor's ids may have no digit, but have more capitals than a name in camel case. */
const RANDOM_ID = /^(?=.*[a-z])(?=(?:.*[A-Z]){4}).{17}$/;
/** `scores.alice` holds a value and `profile.email` does not. Only what this many queries share is taken as a name. */
export const QUERIES_TO_COMPARE = 3;
const MAX_CONDITIONS = 12;

function conditionsOf(filter: unknown): [path: string, condition: unknown][] {
  if (!isObject(filter)) return [];
  return Object.entries(filter).flatMap(([path, condition]) =>
    LOGICAL.includes(path) && Array.isArray(condition)
      ? condition.flatMap(conditionsOf)
      : [[path, condition]],
  );
}

function operatorsOf(condition: unknown): [operator: string, operand: unknown][] {
  return isObject(condition) ? Object.entries(condition).filter(([key]) => OPERATOR.test(key)) : [];
}

function isRange(condition: unknown): boolean {
  return operatorsOf(condition).some(([operator]) => !['$eq', '$in', '$elemMatch'].includes(operator));
}

function isPattern(condition: unknown): boolean {
  return condition instanceof RegExp || operatorsOf(condition).some(([operator]) => operator === '$regex');
}

/** Some different queries of one kind. The first gives the shape, and the others tell which parts of its paths are names. */
export class QueryShape {
  constructor(private readonly filters: unknown[]) {}

  /** Such as `{ responseId: ?, at: { $gt: ? } }`. */
  get text(): string {
    return this.describe(this.filters[0]);
  }

  /** The same for queries that differ only in their values. */
  get key(): string {
    const heads = conditionsOf(this.filters[0]).map(([path]) => this.name(path.split('.')[0] ?? ''));
    return [...new Set(heads)].sort().join();
  }

  /** An index that would serve it: the fields that must be equal, those that sort, and then ranges. Undefined if no one would. */
  indexFor(sort: unknown): Record<string, 1 | -1> | undefined {
    const [filter] = this.filters;
    if (isObject(filter) && Object.keys(filter).some((key) => OPERATOR.test(key) && key !== '$and'))
      return undefined;
    const conditions = conditionsOf(filter);
    if (conditions.some(([, condition]) => isPattern(condition))) return undefined;
    const fields = (ranges: boolean): [string, unknown][] =>
      conditions.flatMap(([path, condition]) => (isRange(condition) === ranges ? [[path, 1]] : []));
    const index: Record<string, 1 | -1> = {};
    for (const [path, order] of [
      ...fields(false),
      ...Object.entries(isObject(sort) ? sort : {}),
      ...fields(true),
    ])
      index[this.name(path)] ??= order === -1 ? -1 : 1;
    const paths = Object.keys(index);
    return paths.length === 0 || paths.length > MAX_CONDITIONS || paths.some((path) => path.includes('*'))
      ? undefined
      : index;
  }

  /** The path, with `*` for each part that may be a value. */
  name(path: string): string {
    if (OPERATOR.test(path)) return path;
    const isShared =
      this.filters.length >= QUERIES_TO_COMPARE &&
      this.filters.every((filter) => conditionsOf(filter).some(([other]) => other === path));
    return path
      .split('.')
      .map((part, at) =>
        FIELD.test(part) && !RANDOM_ID.test(part) && (at === 0 || (isShared && !/\d/.test(part)))
          ? part
          : '*',
      )
      .join('.');
  }

  private describe(filter: unknown): string {
    const parts = Object.entries(isObject(filter) ? filter : {})
      .slice(0, MAX_CONDITIONS)
      .map(([key, value]) => `${this.name(key)}: ${this.describeValue(key, value)}`);
    return parts.length === 0 ? '{}' : `{ ${parts.join(', ')} }`;
  }

  private describeValue(key: string, value: unknown): string {
    if (LOGICAL.includes(key) && Array.isArray(value))
      return `[${[...new Set(value.map((one) => this.describe(one)))].slice(0, MAX_CONDITIONS).join(', ')}]`;
    if (NESTING.includes(key) && isObject(value)) return this.describe(value);
    if (value instanceof RegExp && !OPERATOR.test(key)) return '{ $regex: ? }';
    const operators = OPERATOR.test(key) ? [] : operatorsOf(value);
    return operators.length > 0 ? this.describe(Object.fromEntries(operators)) : '?';
  }
}
