// All that a replay holds at some point of its journey. It grows as the calls are written, in their order.
import { derivedId } from '../../protocols/ddp/ids.ts';
import type { Node } from '../align.ts';
import { isObject, parseJson, type Call, type Capture, type Json, type Request } from '../capture/types.ts';
import { array, call, member, object, property, quote, template } from '../source/code.ts';
import type { Code, Variable } from '../source/code.ts';
import { REQUIRED } from '../source/helpers.ts';
import { Conditions } from './conditions.ts';
import { Choices } from './draws.ts';
import type { Knowledge } from './explain.ts';
import { originOf, type Desk, type Origin, type Slot } from './origins.ts';
import { isSecretUnder, type Secrets } from './secrets.ts';
import { constantPieces } from './text.ts';

/** Of the ids that one call may derive from its seed, in one collection. */
const MAX_INSERTS = 50;

/** What was noted while one call was written. */
export interface Preamble {
  variables: Variable[];
  doubts: string[];
}

export class Ledger implements Desk, Knowledge {
  readonly desk = this;
  readonly conditions = new Conditions();
  readonly pages: Origin[] = [];
  readonly collections = new Set<string>();
  readonly columns = new Set<string>();
  /** The places at which replays repeat what was each recorded visit's own. */
  readonly shared = new Set<string>();
  private readonly given: Origin[];
  private readonly held: Origin[] = [];
  private readonly choices = new Choices();
  private readonly lists = new Map<string, Variable>();
  private preamble: Preamble = { variables: [], doubts: [] };

  constructor(
    private readonly visits: Capture[],
    readonly secrets: Secrets,
    shared: Json | undefined,
  ) {
    const column = ([name = '']: (string | number)[]): Code => {
      this.columns.add(String(name));
      return call(REQUIRED, 'data', quote(String(name)));
    };
    this.given = [
      { valueIn: ({ row }) => row, code: (path) => (path.length > 0 ? column(path) : 'data') },
      { valueIn: () => shared, code: (path) => member('(shared as any)', path), isFromApp: true },
    ];
  }

  origins(visits: Capture[]): Origin[] {
    const visit: Origin = {
      valueIn: ({ id, user }) => ({ id, user }),
      code: (path) => member('visit', path),
    };
    // Small numbers are the likeliest to agree by chance, so they come last.
    return [...this.given, ...this.choices.origins(visits, this), ...this.held, visit];
  }

  bind(variable: Variable, values?: Map<Capture, Json>, isFromApp = false): Variable {
    this.preamble.variables.push(variable);
    if (values) this.held.push(originOf(variable, values, isFromApp));
    return variable;
  }

  literal(value: Json, name: string, isSecret: boolean): Code {
    if (Array.isArray(value)) return array(value.map((item) => this.literal(item, name, isSecret)));
    if (isObject(value))
      return object(
        Object.entries(value).map(([key, inner]) => property(key, this.literal(inner, key, isSecret))),
      );
    const isHidden = isSecret || isSecretUnder(name, value);
    if (typeof value === 'string') {
      const pieces = constantPieces(value, name, isHidden, this.secrets);
      return pieces.length === 1 && pieces[0] && 'code' in pieces[0] ? pieces[0].code : template(pieces);
    }
    if (typeof value === 'number' && isHidden)
      return call('Number', this.secrets.variableFor(String(value), name));
    return JSON.stringify(value);
  }

  list(values: Json[], name: string, isSecret: boolean): Code {
    const key = JSON.stringify([values, isSecret]);
    const list = this.lists.get(key) ?? {
      hint: name,
      value: this.literal(values, isSecret ? 'password' : '', isSecret),
      isGlobal: true,
      isPinned: key.length > 60,
    };
    this.lists.set(key, list);
    return list;
  }

  collection(name: string): Code {
    this.collections.add(name);
    return call('ddp.collection', quote(name));
  }

  share({ where }: Pick<Slot, 'where'>): void {
    this.shared.add(where);
  }

  doubt({ where }: Pick<Slot, 'where'>, what: string): void {
    this.preamble.doubts.push(`${where} ${what}.`);
  }

  takePreamble(): Preamble {
    const { preamble } = this;
    this.preamble = { variables: [], doubts: [] };
    return preamble;
  }

  /** A seed's ids are known before its call is sent: an insert may carry its own. */
  addSeed({ first, seen }: Node<Call>): Variable {
    const seed = this.bind({ hint: 'seed', value: 'ddp.seed()' });
    const published = this.visits.flatMap(({ changes }) => changes.map(({ collection }) => collection));
    const named = first.name.split(/[./]/).find(Boolean) ?? '';
    const collections = [...new Set([...published, named, named.toLowerCase()])];
    const ids = new Map<Capture, Json>();
    for (const [visit, { seed: text }] of seen) {
      const derive = (name: string): string[] =>
        Array.from({ length: MAX_INSERTS }, (_, nth) => derivedId(text ?? '', name, nth));
      if (text !== undefined) ids.set(visit, collections.map(derive));
    }
    this.held.push({
      valueIn: (visit) => ids.get(visit),
      code: ([index = 0, nth = 0]) =>
        call([seed, '.id'], quote(collections[Number(index)] ?? ''), ...(nth ? [String(nth)] : [])),
      isFromApp: true,
    });
    return seed;
  }

  addResult({ seen }: Node<Call>, variable: Variable): void {
    this.held.push({
      valueIn(visit, at) {
        const { result, resultAt = Infinity } = seen.get(visit) ?? {};
        return resultAt <= at ? result : undefined;
      },
      code: (path) => member(variable, path),
      isFromApp: true,
    });
  }

  addResponse({ seen }: Node<Request>, variable: Variable): void {
    const part = (access: string, read: (request: Request) => Json | undefined): Origin => {
      const values = new Map([...seen].map(([visit, request]) => [visit, read(request)]));
      return {
        // A page's scripts run before it has been heard to end, so its start is what counts.
        valueIn: (visit, at) => ((seen.get(visit)?.at ?? Infinity) <= at ? values.get(visit) : undefined),
        code: (path) => member([variable, access], path),
        isFromApp: true,
      };
    };
    this.held.push(part('.json()', ({ text }) => parseJson(text)));
    this.pages.push(
      part('.url', ({ finalUrl }) => finalUrl),
      part('.text()', ({ text }) => text),
    );
  }
}
