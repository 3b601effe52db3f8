// Reads GraphQL's requests and results, whatever carries them.
import { isObject } from '../../redaction/shapes.ts';
import { codeOfError } from '../common/refusal.ts';

/** Comments, block strings, strings, names and brackets. All else is skipped. */
const TOKEN = /#.*|"""|"|[_A-Za-z]\w*|[{}()@]/g;
const NAME = /^[_A-Za-z]\w{0,199}$/;
const TYPES = new Set(['query', 'mutation', 'subscription']);
/** Under automatic persisted queries, these ask the client to send the document too. */
const ASKS_FOR_DOCUMENT = /^persisted_?query_?not_?(found|supported)$/i;

export interface Operation {
  /** Its own name, or else its first field's. */
  name: string;
  type: 'query' | 'mutation' | 'subscription';
}

interface Definition {
  type: string;
  name?: string;
  firstField?: string;
}

/** Where the string ends that opens with `quote` just before `from`. */
function endOfString(document: string, from: number, quote: string): number {
  for (let at = from; at < document.length; at++) {
    if (document[at] === '\\' && (quote === '"' || document.startsWith(quote, at + 1))) at += quote.length;
    else if (document.startsWith(quote, at)) return at + quote.length;
  }
  return document.length;
}

/** Names and brackets, without what stands in parentheses, and without directives. */
function* tokensOf(document: string): Generator<{ token: string; end: number }> {
  const pattern = new RegExp(TOKEN);
  let parentheses = 0;
  let previous = '';
  for (let match = pattern.exec(document); match; match = pattern.exec(document)) {
    const [token] = match;
    if (token.startsWith('"')) pattern.lastIndex = endOfString(document, pattern.lastIndex, token);
    else if (token === '(' || token === ')') parentheses += token === '(' ? 1 : -1;
    else if (parentheses === 0 && !token.startsWith('#') && token !== '@' && previous !== '@')
      yield { token, end: pattern.lastIndex };
    previous = token;
  }
}

/**
 * The definitions of a document, as far as their first fields. The `graphql` package would parse all of each request's document,
 * and would be bundled into the dashboard's page. The tests compare the two.
 */
function* definitionsOf(document: string): Generator<Definition> {
  let depth = 0;
  let definition: Definition | undefined;
  for (const { token, end } of tokensOf(document)) {
    if (token === '{' || token === '}') {
      depth += token === '{' ? 1 : -1;
      if (token === '{' && depth === 1) definition ??= { type: 'query' };
      if (depth === 0) definition = undefined;
    } else if (depth === 0 && definition) definition.name ??= token;
    else if (depth === 0) definition = { type: token };
    else if (definition && definition.firstField === undefined) {
      const isAlias = /^\s*:/.test(document.slice(end, end + 20));
      if (isAlias) continue;
      definition.firstField = token;
      yield definition;
    }
  }
}

/** The operation that a request's parameters ask for. Undefined if they are not GraphQL's. */
export function operationOf(request: unknown): Operation | undefined {
  if (!isObject(request)) return undefined;
  const { query, operationName, extensions, documentId } = request;
  const wanted = typeof operationName === 'string' && NAME.test(operationName) ? operationName : undefined;
  if (typeof query !== 'string') {
    const isPersisted = (isObject(extensions) && 'persistedQuery' in extensions) || (wanted && documentId);
    // Its type is not known, so it may write.
    return isPersisted ? { name: wanted ?? '(persisted)', type: 'mutation' } : undefined;
  }
  for (const { type, name, firstField = '' } of definitionsOf(query)) {
    // Many a search has a `query` too.
    if (!TYPES.has(type) && type !== 'fragment') return undefined;
    if (type !== 'fragment' && (wanted === undefined || wanted === name))
      return { name: name ?? firstField, type: type as Operation['type'] };
  }
  return wanted === undefined ? undefined : { name: wanted, type: 'query' };
}

/** The code of the first of a list of GraphQL errors. Undefined if there is none. */
export function codeOfErrors(errors: unknown): string | undefined {
  const first: unknown = Array.isArray(errors) ? errors[0] : errors;
  if (first === undefined || first === null) return undefined;
  const { extensions, message } = isObject(first) ? first : { extensions: undefined, message: first };
  return codeOfError({ code: isObject(extensions) ? extensions.code : undefined, message });
}

export function asksForDocument(code: string | undefined): boolean {
  return code !== undefined && ASKS_FOR_DOCUMENT.test(code);
}
