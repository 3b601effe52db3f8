// Plain WebSockets and GraphQL, in a browser and in a protocol journey, against servers that count for themselves.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { journeyOf, type Project } from '../support/cli.ts';
import { DELAY_MS, graphQlApp, pollApp } from '../support/realtime.ts';
import { project } from '../support/scratch.ts';

const protocolJourneyOf = (body: string) => `import { protocolJourney, RefusalError } from 'busload';
import assert from 'node:assert/strict';
export default protocolJourney('test', async ({ http, websocket, graphql, step, think, visit }) => {
${body}
});`;
const CONFIG = `export default { websocket: { '/rpc': { name: 'action', id: 'ref', error: 'failure' } } };`;

const counts = (calls: Record<string, { calls: number }> = {}) =>
  Object.fromEntries(Object.entries(calls).map(([name, call]) => [name, call.calls]));
const failures = ({ failedCalls = [] as any[] }) =>
  failedCalls.map(({ name, code, count }) => `${name}: ${code} x${count}`).sort();
const storedText = (folder: Project, out: string) =>
  readdirSync(join(folder.folder, out), { recursive: true, encoding: 'utf8' })
    .filter((name) => /\.(json|jsonl|html)$/.test(name))
    .map((name) => folder.read(`${out}/${name}`))
    .join();

const POLL_PAGE = `<button onclick="vote('yes')">Vote</button><button onclick="live.send(new Uint8Array([8, 4]))">Bytes</button><script>
  const open = (path) => new WebSocket('ws://' + location.host + path);
  const [live, rpc] = [open('/live?who=7'), open('/rpc')];
  const send = (message, socket = live) => socket.send(JSON.stringify(message));
  const vote = (choice) => { send({ type: 'typing' }); send({ type: 'ping' }); send({ type: 'vote', choice }); };
  let ticks = 0;
  live.binaryType = 'arraybuffer';
  live.onmessage = ({ data }) => {
    const type = typeof data === 'string' ? JSON.parse(data).type : 'part' + new Uint8Array(data)[0];
    if (type !== 'tick' || (++ticks > 2 && rpc.readyState === 1)) document.body.append(type + ' ');
  };
</script>`;

test("a page's WebSocket calls are the server's time, and its pushes, heartbeats and notices are no calls", async () => {
  const app = await pollApp(POLL_PAGE);
  const body = `
    await page.goto('/');
    await page.getByText('tick').waitFor();
    for (const [name, then] of [['Vote', 'stored'], ['Bytes', 'part10']])
      await step(name, async () => { await page.getByRole('button', { name }).click(); await page.getByText(then).waitFor(); });`;
  const { summary, output } = await project({ 'j.ts': journeyOf(body) }).run(
    ...['j.ts', '--url', app.url, '--burst', '2', '--duration', '1s', '--allow-saturation'],
    ...['--threshold', 'websocket.call{name:vote,step:Vote}: count==2'],
  );
  expect(summary.status, output).toBe('passed');
  expect(counts(summary.websocket?.calls)).toEqual({ vote: app.seen.votes, '/live': 2 });
  for (const call of Object.values(summary.websocket!.calls))
    expect(call.duration.min).toBeGreaterThan(DELAY_MS - 5);
  for (const step of Object.values(summary.steps)) expect(step.server.min).toBeGreaterThan(DELAY_MS - 5);
});

test('refusals and lost answers that a page does not wait for fail the run, and no value is kept', async () => {
  const app = await pollApp(POLL_PAGE);
  const body = `
    await page.goto('/');
    await page.getByText('tick').waitFor();
    await page.evaluate(() => { vote('bad'); ['save', 'refuse', 'LOSE_ANSWER'].forEach((action, ref) => send({ action, ref }, rpc)); });
    await page.getByText('error').waitFor();
    await page.evaluate(() => new Promise((closed) => { live.onclose = closed; send({ type: 'crash' }); }));
    await page.getByRole('button', { name: 'Vote' }).click();`;
  const folder = project({ 'j.ts': journeyOf(body), 'busload.config.ts': CONFIG });
  const { summary, code, out } = await folder.run('j.ts', '--url', app.url, '--timeout', '4s');
  expect(code).toBe(1);
  expect(summary.visits.passed).toBe(1);
  expect(failures(summary)).toEqual([
    '/live: unsent x1',
    'LOSE_ANSWER: unanswered x1',
    'refuse: E_FULL x1',
    'vote: the poll is closed x1',
  ]);
  expect(storedText(folder, out)).not.toContain('n0nce-secret');
});

test('a protocol journey calls, sends and receives on a WebSocket, and is told of refusals', async () => {
  const app = await pollApp('');
  const body = `
    const live = await websocket.connect('/live?who=' + visit.id, { protocols: ['v1.poll'] });
    const { nonce } = await live.receive({ type: 'hello' });
    await live.receive(/tick/);
    live.send({ type: 'typing' });
    const { votes } = await step('vote', () => live.call({ type: 'vote', nonce }));
    assert.ok(votes > 0);
    assert.deepEqual([...await live.call(new Uint8Array([8, 4]), { reply: (bytes) => bytes[0] === 10, name: 'bytes' })], [10, 4]);
    await assert.rejects(live.call({ type: 'vote', choice: 'bad' }, { reply: { type: 'stored' } }), RefusalError);
    const rpc = await websocket.connect('${app.url.replace('http', 'ws')}/rpc');
    const refs = await Promise.all([1, 2].map((ref) => rpc.call({ action: 'save', ref })));
    assert.deepEqual(refs.map(({ ref }) => ref), [1, 2]);
    await assert.rejects(rpc.call({ action: 'LOSE_ANSWER', ref: 3 }, { timeout: 300 }), /got no reply within/);
    await assert.rejects(live.receive('never', { timeout: 50 }), /Waited .* for a message on \\/live/);
    void live.call({ type: 'vote' });`;
  const { summary, output } = await project({
    'j.ts': protocolJourneyOf(body),
    'busload.config.ts': CONFIG,
  }).run(...['j.ts', '--url', app.url, '--burst', '5', '--duration', '1s', '--allow-saturation']);
  expect(summary.status, output).toBe('passed');
  expect(app.seen).toEqual({ votes: 10, protocols: Array(5).fill('v1.poll') });
  expect(counts(summary.websocket?.calls)).toEqual({ vote: 15, bytes: 5, save: 10, LOSE_ANSWER: 5 });
  expect(summary.websocket!.calls.vote).toMatchObject({ errorCodes: { 'the poll is closed': 5 } });
  expect(summary.steps.vote!.server.min).toBeGreaterThan(DELAY_MS - 5);
});

test('a protocol journey does not pass a refusal, a crash or a missing socket that it does not wait for', async () => {
  const app = await pollApp('');
  const body = `
    const live = await websocket.connect(visit.id === 4 ? 'ws://' : '/live');
    if (visit.id === 1) void live.call({ type: 'vote', choice: 'bad' }, { reply: { type: 'stored' } });
    else live.send(visit.id === 2 ? { type: 'crash' } : { type: 'vote', choice: 'bad' });
    if (visit.id === 2) await think(1500);`;
  const { summary } = await project({ 'j.ts': protocolJourneyOf(body) }).run(
    'j.ts',
    '--url',
    app.url,
    '--burst',
    '4',
    '--duration',
    '100ms',
  );
  expect(summary.errors.map(({ message }) => message).sort()).toEqual([
    expect.stringContaining('Lost the WebSocket /live'),
    expect.stringContaining('"vote" failed with the poll is closed, and the visit went on'),
    expect.stringMatching(/"vote" was refused.*not awaited/),
    expect.stringContaining('is not an address'),
  ]);
  expect(failures(summary)).toEqual(['vote: the poll is closed x1']);
});

const GRAPHQL_PAGE = `<script src="/graphql-ws.js"></script><script>
  const post = (body, more) => fetch('/graphql', { method: 'POST', body: JSON.stringify(body), ...more });
  const save = (name, text) => ({ query: 'mutation ' + name + '($text: String) { save(text: $text) }', variables: { text } });
  const client = graphqlWs.createClient({ url: 'ws://' + location.host + '/graphql', lazyCloseTimeout: 60000 });
  const overSocket = async (operation) => { for await (const _ of client.iterate(operation)); };
</script>`;

test("a page's GraphQL operations are named and timed, over HTTP and graphql-ws, and a healthy app passes", async () => {
  const app = await graphQlApp(GRAPHQL_PAGE);
  const body = `
    await page.goto('/');
    await step('http', () => page.evaluate(async () => {
      await (await post({ operationName: 'Save', extensions: { persistedQuery: { sha256Hash: 'ab' } } })).json();
      await (await post([save('Save', 'a'), { query: '{ all: items }' }])).json();
      await (await fetch('/graphql?query=query List { items }')).json();
      await post({ query: 'query Left { items }' }, { signal: AbortSignal.timeout(0) }).catch(() => {});
    }));
    await step('socket', () => page.evaluate(() => Promise.all([overSocket(save('Live', 'b')), overSocket({ query: 'subscription Saved { saved }' })])));
    await page.request.post('/graphql', { data: { query: 'query Direct { items }' } });
    await page.evaluate(() => void post(save('Last', 'c')).then((response) => response.json()).then(() => (location = '/thanks')));
    await page.getByText('Thanks').waitFor();`;
  const { summary, output } = await project({ 'j.ts': journeyOf(body) }).run(
    'j.ts',
    '--url',
    app.url,
    '--allow-saturation',
  );
  expect(summary.status, output).toBe('passed');
  const { operations } = summary.graphql!;
  // The page may give this one up before the browser has sent it.
  delete operations.Left;
  expect(counts(operations)).toEqual({ Save: 2, items: 1, List: 1, Live: 1, Saved: 1, Direct: 1, Last: 1 });
  expect(app.seen.saves).toBe(3);
  for (const name of ['Save', 'Live', 'Last'])
    expect(operations[name]!.duration).toMatchObject({
      count: 1,
      min: expect.toSatisfy((ms) => ms > DELAY_MS - 5),
    });
  expect(operations.Last!.cancelled).toBeUndefined();
  expect(summary.steps.socket!.server.min).toBeGreaterThan(DELAY_MS - 5);
  expect(summary.websockets).toBeUndefined();
});

test('`errors` in a 200 fail the run, also where the page never reads them or leaves at once', async () => {
  const app = await graphQlApp(GRAPHQL_PAGE);
  const body = `
    await page.goto('/');
    await page.evaluate(() => void post(save('Leaves', 'bad')).then(() => (location = '/?again')));
    await page.waitForURL('/?again');
    await page.evaluate(() => { post(save('Unread', 'bad')); overSocket(save('Live', 'bad')); overSocket({ query: 'subscription Typo { nothing }' }).catch(() => {}); });`;
  const { summary, code } = await project({ 'j.ts': journeyOf(body) }).run(
    'j.ts',
    '--url',
    app.url,
    '--allow-saturation',
  );
  expect(code).toBe(1);
  expect(failures(summary)).toEqual([
    'Leaves: FULL x1',
    'Live: FULL x1',
    expect.stringMatching(/^Typo: /),
    'Unread: FULL x1',
  ]);
});

test('a protocol journey speaks GraphQL, and only the errors that it is not told of fail the run', async () => {
  const app = await graphQlApp('');
  const body = `
    const SAVE = 'mutation Save($text: String) { save(text: $text) }';
    assert.deepEqual(await graphql.call('/graphql', '{ items }'), { items: ['one', 'two'] });
    await assert.rejects(graphql.call('/graphql', SAVE, { text: 'bad' }), { name: 'RefusalError', code: 'FULL' });
    await assert.rejects(graphql.connect('/graphql', { params: { token: 'wrong' } }), /4403/);
    const socket = await graphql.connect('/graphql');
    assert.deepEqual(await step('save', () => socket.call(SAVE, { text: 'a' })), { save: 1 });
    await assert.rejects(socket.call(SAVE, { text: 'bad' }), RefusalError);
    const saved = socket.subscribe('subscription Saved { saved }');
    assert.deepEqual(await saved.receive({ saved: 2 }), { saved: 2 });
    await http.post('/graphql', { json: { query: SAVE.replace('Save', 'Plain'), variables: { text: 'bad' } } });`;
  const { summary, output } = await project({ 'j.ts': protocolJourneyOf(body) }).run(
    'j.ts',
    '--url',
    app.url,
  );
  expect(summary.visits.passed, output).toBe(1);
  expect(counts(summary.graphql?.operations)).toEqual({
    items: 1,
    Save: 3,
    Saved: 1,
    Plain: 1,
    connection_init: 1,
  });
  expect(failures(summary)).toEqual(['Plain: FULL x1']);
  expect(summary.steps.save!.server.min).toBeGreaterThan(DELAY_MS - 5);
});
