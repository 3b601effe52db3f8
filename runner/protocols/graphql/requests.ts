// GraphQL over HTTP: one operation or a batch, in a JSON body or in a GET's query.
import type { OpenCall } from '../../core/meter.ts';
import { isObject, parseJson } from '../../redaction/shapes.ts';
import type { RequestEnding, RequestInfo, RequestReader } from '../common/tracker.ts';
import { asksForDocument, codeOfErrors, operationOf, type Operation } from './operations.ts';

const SIGNS = /"(query|persistedQuery|documentId)"/;

function requestsIn({ method, url, body }: RequestInfo): unknown[] {
  if (method !== 'GET') return body !== undefined && SIGNS.test(body) ? [parseJson(body)].flat() : [];
  if (!/[?&](query|extensions|documentId)=/.test(url.search)) return [];
  const parameters = Object.fromEntries(url.searchParams);
  return [{ ...parameters, extensions: parseJson(parameters.extensions ?? '') }];
}

function endCall(call: OpenCall, result: unknown, ending: RequestEnding): void {
  const { to, status = 0, body, outcome, isReported } = ending;
  const code = isObject(result) ? codeOfErrors(result.errors) : undefined;
  const isSentAgain = asksForDocument(code) || (status >= 300 && status < 400 && status !== 304);
  if (isSentAgain) call.end({ to, outcome: 'cancelled', isTimed: false, isReported: true });
  // A request that has failed is judged itself, and one cause is not reported twice.
  else if (outcome !== 'ok') call.end({ to, outcome, code: code ?? ending.code, isReported: true });
  else if (code !== undefined) call.end({ to, outcome: 'error', code, isReported });
  // Without its body, nobody knows how a write ended.
  else call.end({ to, outcome: body === undefined && call.writes ? 'cancelled' : 'ok' });
}

/** The results in a response: JSON, or the JSON parts of a stream or of a multipart body. */
function resultsIn(body: string, count: number): unknown[] {
  const whole = parseJson(body);
  if (Array.isArray(whole)) return whole;
  const parts =
    whole === undefined
      ? [...body.matchAll(/^(?:data: ?)?(\{.*)$/gm)].map(([, json = '']) => parseJson(json))
      : [whole];
  const result = parts.find((part) => isObject(part) && codeOfErrors(part.errors) !== undefined) ?? parts[0];
  return Array.from({ length: count }, () => result);
}

export const readGraphQlRequest: RequestReader = (request) => {
  const { from, isOwn, page } = request;
  // A subscription's response lasts as long as its page does, and is counted as a stream.
  const operations = requestsIn(request)
    .map(operationOf)
    .map((one) => (one?.type === 'subscription' ? undefined : one));
  if (operations.every((operation) => operation === undefined)) return undefined;
  const writes = (operation: Operation | undefined): boolean =>
    request.method !== 'GET' && operation?.type === 'mutation';
  return {
    onlyReads: !operations.some(writes),
    begin(meter) {
      // The request is the wait in its step.
      const start = { kind: 'graphql.operation', from, isOwn, isAwaited: false, page };
      const calls = operations.map(
        (one) => one && meter.call({ ...start, name: one.name, writes: writes(one) }),
      );
      return (ending) => {
        const results = resultsIn(ending.body ?? '', calls.length);
        for (const [index, call] of calls.entries()) if (call) endCall(call, results[index], ending);
      };
    },
  };
};
