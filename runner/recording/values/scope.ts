// The values that are in scope for a replay at some point of its journey. It grows as the calls are written in order.
import type { AlignedNode } from '../capture/align.ts';
import {
  isObject,
  parseJson,
  type CapturedEvent,
  type CapturedVisit,
  type Json,
  type CapturedRequest,
} from '../capture/types.ts';
import { array, call, member, object, property, quote, template } from '../code/code.ts';
import type { Code, Variable } from '../code/code.ts';
import { COOKIE, ITEM_AT, REQUIRED, TARGET } from '../code/helpers.ts';
import { Assignments } from './assignments.ts';
import { BranchConditions } from './conditions.ts';
import { publishedTo } from './documents.ts';
import { Choices } from './draws.ts';
import {
  originOf,
  type Collections,
  type CodeScope,
  type SlotSample,
  type Origin,
  type Slot,
} from './origins.ts';
import type { PageOrigin } from './pages.ts';
import { PersonalValues } from './personal.ts';
import { RecordedVisit } from './recorded-visit.ts';
import { isSecretUnder, type Secrets } from './secrets.ts';
import { constantPieces } from './text.ts';
import type { ValueEncoder } from './encoder.ts';

/** The variables to declare before one call, and the warnings about it. */
export interface Preamble {
  variables: Variable[];
  warnings: string[];
}

/** Response headers that no script copies, and that may agree with a value by chance. */
const PLAIN_HEADER = /^(content-.*|date|age|expires|last-modified|keep-alive|set-cookie|location)$/;

/** Makes one warning of those that differ only in the item of a list, such as each trial's response time. */
function foldItems(warnings: string[]): string[] {
  const folded = warnings.map((warning) => warning.replace(/\[\d+\](?=\.\w)/g, '[…]'));
  const isRepeated = (text: string): boolean => folded.indexOf(text) !== folded.lastIndexOf(text);
  return [...new Set(folded.map((text, index) => (isRepeated(text) ? text : (warnings[index] as string))))];
}

export class ReplayScope implements CodeScope {
  readonly recorded: RecordedVisit;
  readonly conditions: BranchConditions;
  readonly assignments: Assignments;
  /** The URLs and texts of responses so far, in which a value may be searched for. */
  readonly pages: PageOrigin[] = [];
  /** The collections and the columns of data that the file reads. */
  readonly collections = new Set<string>();
  readonly columns = new Set<string>();
  /** Why replays cannot, or may not, stand for new people. A clause each. */
  readonly flaws: string[] = [];
  readonly doubts: string[] = [];
  readonly personal: PersonalValues;
  /** What a visit has from its start: its row, and the result of the config's `setup`. */
  private readonly given: Origin[];
  /** What the calls so far have given it. */
  private readonly held: Origin[] = [];
  /** The fields of `visit` that the journey is known to send, and that the app may therefore repeat. */
  private readonly sentOfVisit = new Set<string>();
  private readonly choices = new Choices();
  private readonly lists = new Map<string, Variable>();
  /** Kept for each visit's latest call, since all slots of a call ask for the same time. */
  private readonly published = new Map<CapturedVisit, { at: number; collections: Collections }>();
  private preamble: Preamble = { variables: [], warnings: [] };

  constructor(
    readonly visits: CapturedVisit[],
    readonly encoder: ValueEncoder,
    readonly secrets: Secrets,
    shared: Json | undefined,
  ) {
    this.recorded = new RecordedVisit(visits);
    this.conditions = new BranchConditions(this.recorded);
    this.assignments = new Assignments(visits);
    this.personal = new PersonalValues(visits);
    const column = ([name = '']: (string | number)[]): Code => {
      this.columns.add(String(name));
      return call(REQUIRED, 'data', quote(String(name)));
    };
    this.given = [
      { valueIn: ({ row }) => row, code: (path) => (path.length > 0 ? column(path) : 'data') },
      { valueIn: () => shared, code: (path) => member('(shared as any)', path), isFromApp: true },
    ];
  }

  /** Where a value of these visits may have come from, likeliest first. */
  origins(visits: CapturedVisit[]): Origin[] {
    const visit: Origin = {
      valueIn: ({ id, user }) => ({ id, user }),
      code: (path) => {
        this.sentOfVisit.add(path.join());
        return member('visit', path);
      },
      // A database numbers visitors in the order in which they come, just as a run does.
      isCoincidence: (path, held) => !this.sentOfVisit.has(path.join()) && this.personal.areIssued(held),
    };
    // Small numbers are the likeliest to agree by chance, so they come last.
    return [...this.given, ...this.choices.origins(visits, this), ...this.held, visit];
  }

  publishedTo(sample: SlotSample): Collections {
    const known = this.published.get(sample.visit);
    if (known?.at === sample.at) return known.collections;
    const collections = publishedTo(sample);
    this.published.set(sample.visit, { at: sample.at, collections });
    return collections;
  }

  bind(variable: Variable, values?: Map<CapturedVisit, Json>, isFromApp = false): Variable {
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

  takeFrom(list: Code, slot: Slot, places: Map<CapturedVisit, number>): Code | undefined {
    if (!this.personal.isOneOfSeveral(slot)) return undefined;
    const place = this.recorded.itemOf(array(this.recorded.column(places).map(String)));
    return call(ITEM_AT, list, place, 'visit.id');
  }

  collection(name: string): Code {
    this.collections.add(name);
    return this.encoder.writeCollection(name);
  }

  warn({ where }: Pick<Slot, 'where'>, what: string): void {
    this.preamble.warnings.push(`${where} ${what}.`);
  }

  takePreamble(): Preamble {
    const { preamble } = this;
    this.preamble = { variables: [], warnings: [] };
    return { ...preamble, warnings: foldItems(preamble.warnings) };
  }

  /** From now on, values can be taken from there. */
  addOrigin(origin: Origin): void {
    this.held.push(origin);
  }

  addResult(
    { seen }: AlignedNode<CapturedEvent & { result?: Json; resultAt?: number }>,
    variable: Variable,
  ): void {
    const valueIn: Origin['valueIn'] = (visit, at) => {
      const { result, resultAt = Infinity } = seen.get(visit) ?? {};
      return resultAt <= at ? result : undefined;
    };
    this.held.push({ valueIn, code: (path) => member(variable, path), isFromApp: true });
    const texts = new Map([...seen].map(([visit, { result }]) => [visit, JSON.stringify(result)]));
    this.assignments.addReply({
      valueIn: (visit, at) => (valueIn(visit, at) === undefined ? undefined : texts.get(visit)),
      code: () => call('JSON.stringify', variable),
    });
  }

  addResponse({ first, seen }: AlignedNode<CapturedRequest>, variable: Variable): void {
    const part = (read: (request: CapturedRequest) => Json | undefined, code: Origin['code']): Origin => {
      const values = new Map([...seen].map(([visit, request]) => [visit, read(request)]));
      return {
        // A page's scripts run before its request is reported to have ended, so its start is what counts.
        valueIn: (visit, at) => ((seen.get(visit)?.at ?? Infinity) <= at ? values.get(visit) : undefined),
        code,
        isFromApp: true,
      };
    };
    const headers = ({ replyHeaders }: CapturedRequest): Json =>
      Object.fromEntries(Object.entries(replyHeaders).filter(([name]) => !PLAIN_HEADER.test(name)));
    this.held.push(
      part(
        ({ text }) => parseJson(text),
        (path) => member([variable, '.json()'], path),
      ),
      {
        ...part(
          ({ replyCookies }) => replyCookies,
          ([name = '']) => call(COOKIE, variable, quote(String(name))),
        ),
        isEncoded: true,
      },
      part(headers, (path) => call('String', member([variable, '.headers'], path))),
    );
    const url = first.stopsAtRedirect ? call(TARGET, variable) : [variable, '.url'];
    const page: PageOrigin = {
      url: part(
        ({ landing, finalUrl }) => landing && finalUrl,
        () => url,
      ),
      text: part(
        ({ text }) => text,
        () => [variable, '.text()'],
      ),
    };
    this.pages.push(page);
    this.assignments.addReply(page.url);
    this.assignments.addReply(page.text);
  }
}
