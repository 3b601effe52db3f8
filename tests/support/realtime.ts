// Servers on the real libraries, which plant a delay and keep their own count.
import { setTimeout as sleep } from 'node:timers/promises';
import { text } from 'node:stream/consumers';
import { createRequire } from 'node:module';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { WebSocketServer } from 'ws';
import { ROOT } from './cli.ts';
import { site } from './scratch.ts';

// graphql-ws must get the same copy of graphql as the schema, which the test runner's own loader does not ensure.
const require = createRequire(import.meta.url);
const { buildSchema, graphql, GraphQLError } = require('graphql');
const { useServer } = require('graphql-ws/use/ws');

export const DELAY_MS = 200;

/** A poll on plain WebSockets. It ticks all the time, and answers `vote`, bytes in two parts, and most actions on `/rpc`. */
export async function pollApp(page: string) {
  const app = await site({ '/': page });
  const seen = { votes: 0, protocols: [] as string[] };
  new WebSocketServer({ server: app.server, perMessageDeflate: { threshold: 0 } }).on(
    'connection',
    (socket, request) => {
      const send = (message: object) => socket.send(JSON.stringify(message));
      const ticker = setInterval(() => send({ type: 'tick' }), 40);
      socket.on('close', () => clearInterval(ticker));
      if (socket.protocol) seen.protocols.push(socket.protocol);
      send({ type: 'hello', nonce: 'n0nce-secret-77' });
      socket.on('message', async (data: Buffer, isBinary) => {
        if (isBinary) {
          socket.send(Buffer.from([9, 1]));
          await sleep(DELAY_MS);
          socket.send(Buffer.from([10, data[1]!]));
          return;
        }
        const { type, action, choice, ref } = JSON.parse(String(data));
        if (type === 'ping') send({ type: 'pong' });
        if (type === 'crash') socket.terminate();
        if (type !== 'vote' && !action) return;
        await sleep(DELAY_MS);
        if (request.url!.startsWith('/rpc') && action !== 'LOSE_ANSWER')
          send({ ref, failure: action === 'refuse' ? 'E_FULL' : null });
        else if (choice === 'bad') send({ type: 'error', message: 'the poll is closed' });
        else if (!action) send({ type: 'stored', votes: ++seen.votes });
      });
    },
  );
  return { ...app, seen };
}

/** GraphQL at `/graphql`, over HTTP and graphql-ws. `/graphql-ws.js` is the library's own client. */
export async function graphQlApp(page: string) {
  const schema = buildSchema(
    `type Query { items: [String] } type Mutation { save(text: String): Int } type Subscription { saved: Int }`,
  );
  const seen = { saves: 0 };
  const rootValue = {
    items: () => ['one', 'two'],
    async save({ text }) {
      await sleep(DELAY_MS);
      if (text.startsWith('bad'))
        throw new GraphQLError(`Cannot keep ${text}`, { extensions: { code: 'FULL' } });
      return ++seen.saves;
    },
    async *saved() {
      yield { saved: 1 };
      yield { saved: 2 };
    },
  };
  const run = ({ query, variables, operationName }) =>
    query
      ? graphql({ schema, rootValue, source: query, variableValues: variables, operationName })
      : { errors: [{ message: 'PersistedQueryNotFound' }] };
  const app = await site({
    '/': page,
    '/thanks': 'Thanks',
    '/graphql-ws.js': readFileSync(join(ROOT, 'node_modules/graphql-ws/umd/graphql-ws.min.js'), 'utf8'),
    '/graphql': async (request, response) => {
      const asked =
        request.method === 'GET'
          ? Object.fromEntries(new URL(request.url!, 'http://app').searchParams)
          : JSON.parse(await text(request).catch(() => '{}'));
      const result = await (Array.isArray(asked) ? Promise.all(asked.map(run)) : run(asked));
      response
        .writeHead(200, { 'Content-Type': 'application/json', 'Cache-Control': 'no-store' })
        .end(JSON.stringify(result));
    },
  });
  const roots = { query: rootValue, mutation: rootValue, subscription: rootValue };
  const onConnect = ({ connectionParams }) => connectionParams?.token !== 'wrong';
  useServer({ schema, roots, onConnect }, new WebSocketServer({ server: app.server }));
  return { ...app, seen };
}
