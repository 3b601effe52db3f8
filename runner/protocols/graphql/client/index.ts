import type { GraphQl, GraphQlSocket, Variables } from '../../../api/graphql.ts';
import { RefusalError } from '../../../api/messages.ts';
import { haltJourney } from '../../../api/scope.ts';
import { isObject, parseJson } from '../../../redaction/shapes.ts';
import { checkOptions, resolveUrl, rethrowInJourney, timeoutOf } from '../../common/client-helpers.ts';
import type { Client, ClientHost, ClientType } from '../../common/client.ts';
import { decodedBody } from '../../common/raw-http.ts';
import { closeAll, type Link } from '../../websocket/client/link.ts';
import { codeOfErrors } from '../operations.ts';
import { parametersOf } from './parameters.ts';
import { GraphQlJourneySocket } from './socket.ts';

function headersOf(given: Record<string, string> = {}): Record<string, string> {
  const own = Object.entries(given).map(([name, value]): [string, string] => [name.toLowerCase(), value]);
  return {
    'content-type': 'application/json',
    accept: 'application/graphql-response+json, application/json',
    ...Object.fromEntries(own),
  };
}

/** Throws unless the response is a result without errors. */
function dataIn(result: unknown, status: number, name: string): unknown {
  const { data, errors } = isObject(result) ? result : { data: undefined, errors: undefined };
  const code = codeOfErrors(errors);
  if (code !== undefined) throw new RefusalError(`Operation "${name}" was refused: ${code}`, code, result);
  if (status >= 300 || data === undefined)
    throw new Error(`Operation "${name}" got ${status}, and no result`);
  return data;
}

class GraphQlClient implements GraphQl, Client {
  readonly #host: ClientHost;
  #links: Link[] | undefined;

  constructor(host: ClientHost) {
    this.#host = host;
  }

  async call<Data>(
    url: string,
    query: string,
    variables?: Variables,
    options: Parameters<GraphQl['call']>[3] = {},
  ): Promise<Data> {
    const host = this.#host;
    if (host.isOver) return haltJourney();
    checkOptions('graphql.call()', options, ['operationName', 'headers', 'timeout']);
    const { parameters, name } = parametersOf(query, variables, options, false);
    const body = JSON.stringify(parameters);
    const request = {
      method: 'POST',
      url: resolveUrl(url, host),
      headers: headersOf(options.headers),
      body,
      keepsBody: true,
    };
    const timeoutMs = timeoutOf(options.timeout, host.settings.timeoutMs);
    host.meter.value('app', body);
    host.pending.add();
    try {
      const response = await host.request(request, { timeoutMs, readsBody: true }).catch(rethrowInJourney);
      const text = decodedBody(response).toString();
      host.meter.value('app', text);
      return dataIn(parseJson(text), response.status, name) as Data;
    } finally {
      host.pending.remove();
    }
  }

  async connect(url: string, options: Parameters<GraphQl['connect']>[1] = {}): Promise<GraphQlSocket> {
    if (this.#host.isOver) return haltJourney();
    checkOptions('graphql.connect()', options, ['params', 'timeout']);
    const socket = new GraphQlJourneySocket(this.#host, url);
    this.#links = [...(this.#links?.filter(({ isOpen }) => isOpen) ?? []), socket.link];
    await socket.open(options.params, options).catch(rethrowInJourney);
    return socket;
  }

  close(): Promise<void> | undefined {
    return closeAll(this.#links);
  }
}

export const graphqlClient: ClientType = {
  tool: 'graphql',
  prepare: () => ({ create: (host) => new GraphQlClient(host) }),
};
