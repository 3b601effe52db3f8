// Each test has a small app that answers 200 to whatever it is sent, and counts what it really stored.
// Scripts stand in for the browsers, since the proof reads only a visit's notes.
import { createHash } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { DEFINITION } from '../../runner/api/journey.ts';
import { scopes } from '../../runner/api/scope.ts';
import { transcribed } from '../../runner/api/transcribe.ts';
import type { Note } from '../../runner/core/notes.ts';
import { captureVisits } from '../../runner/recording/capture-visit.ts';
import { differences } from '../../runner/recording/proof/index.ts';
import { composeNotes, loadSource, visitsOf } from '../support/notes.ts';
import { site } from '../support/scratch.ts';

type Script = (tools: any) => Promise<unknown>;
type Answer = object | string | number | [location: string];

let codes = 0;
const newCode = () => createHash('sha256').update(`${codes++}`).digest('hex').slice(0, 12);

async function visit(url: string, id: number, body: Script): Promise<Note[]> {
  const request = async (method: string, path: string, { json }: any = {}) => {
    const response = await fetch(new URL(path, url), { method, body: JSON.stringify(json) });
    const text = await response.text();
    return {
      url: response.url,
      status: response.status,
      headers: {},
      text: () => text,
      json: () => JSON.parse(text),
    };
  };
  const get = request.bind(null, 'GET');
  const http = { request, get, page: get, post: request.bind(null, 'POST'), assets: get, events: get };
  const notes: Note[] = [{ kind: 'begin', at: Date.now(), scenario: 'test', row: {} }];
  const scope: any = { visit: { meter: { note: (note: Note) => notes.push(note) } } };
  const journey = transcribed({ [DEFINITION]: { kind: 'protocol', name: 'test', body } }, url);
  await scopes.run(scope, () => journey[DEFINITION].body({ http, visit: { id } } as any));
  return [...notes, { kind: 'end', at: Date.now(), record: { id, user: 1, outcome: 'passed' } as any }];
}

/** `/` gives a code, and `/save` stores a row under it. `answer` is told whether that was a new row. */
async function study(answer: (isStored: boolean) => Answer, issue = (code: string): Answer => ({ code })) {
  const issued = new Set<string>();
  const rows = new Set<string>();
  const app = await site({
    async '*'(request, response) {
      const body = Buffer.concat(await request.toArray()).toString();
      let reply: Answer = 'A page';
      if (request.url === '/') reply = issue([...issued.add(newCode())].at(-1)!);
      else if (request.url === '/join') issued.add(JSON.parse(body).code);
      else if (request.url === '/save') {
        const { code } = JSON.parse(body);
        reply = answer(issued.has(code) && !rows.has(code));
        if (issued.has(code)) rows.add(code);
      }
      if (Array.isArray(reply)) response.writeHead(303, { location: reply[0] }).end();
      else if (typeof reply === 'number') response.writeHead(reply).end();
      else response.end(typeof reply === 'string' ? reply : JSON.stringify(reply));
    },
  });
  let ids = 10;
  const send = async (count: number, script: Script) => {
    const visits = [];
    for (let left = count; left > 0; left--) visits.push(await visit(app.url, ++ids, script));
    return visits;
  };
  const url = new URL(app.url);
  const compare = (browsers: Note[][], replays: Note[][]) =>
    differences({ browsers: captureVisits(browsers, url, 1), replays: captureVisits(replays, url, 1) });
  return { url, rows, send, compare };
}

const save = (http: any, code: unknown) => http.post('/save', { json: { code } });
const faithful: Script = async ({ http }) => save(http, (await http.get('/')).json().code);
const withCode =
  (code: () => unknown): Script =>
  async ({ http }) =>
    http.get('/').then(() => save(http, code()));

describe('a replay that stores nothing is told by the answer', () => {
  test.each<[string, Answer, Answer, string]>([
    ['a flag', { ok: true }, { ok: false }, 'with {ok: true}, and a replay with {ok: false}'],
    ["a flag of the app's own", { created: true }, { created: false }, '{created: false}'],
    ['a count', { result: { changed: 1 } }, { result: { changed: 0 } }, '{result: {changed: 0}}'],
    ['a word', { status: 'inserted' }, { status: 'skipped' }, '{status: "skipped"}'],
    ['a missing record', { row: { at: 1 } }, { row: null }, '{row: null}'],
    ['an extra field', {}, { warning: 'who?' }, 'a replay with {warning}'],
    ['plain text', 'saved', 'ignored', 'the words "ignored"'],
    ['a page', '<h1>Study</h1><p>Your answers are saved', '<h1>Study</h1><p>Your answers are lost', '"lost"'],
    ['a status', 201, 200, 'gave browsers 201, and a replay 200'],
    ['a redirect', ['/done'], ['/again'], 'led browsers to GET /done, and a replay to GET /again'],
    ['no redirect', ['/done'], 'A page', 'a replay to no other page'],
  ])('%s', async (_, stored, ignored, why) => {
    const { send, compare, rows } = await study((isStored) => (isStored ? stored : ignored));
    const browsers = await send(5, faithful);
    expect(compare(browsers, await send(2, withCode(newCode)))).toEqual([expect.stringContaining(why)]);
    expect(rows.size).toBe(5);
    expect(compare(browsers, await send(2, faithful))).toEqual([]);
    expect(rows.size).toBe(7);
  });
});

describe('where the answer is always the same, a replay is told by what it sent', () => {
  const silent = () => study(() => ({ ok: true }));

  test("a recorded visitor's code", async () => {
    const { send, compare, rows } = await silent();
    const browsers = await send(5, faithful);
    const replays = await send(
      1,
      withCode(() => [...rows][0]),
    );
    expect([rows.size, ...compare(browsers, replays)]).toEqual([
      5,
      "each browser had a value of its own at POST /save: json.code, and a replay had a browser's",
    ]);
  });

  test('one code for all replays, or two in one replay', async () => {
    const { send, compare, rows } = await silent();
    const joining =
      (first: () => string, second = (code: string) => code): Script =>
      async ({ http }) => {
        const code = first();
        await http.post('/join', { json: { code } });
        await save(http, second(code));
      };
    const browsers = await send(5, joining(newCode));
    expect(
      compare(
        browsers,
        await send(
          3,
          joining(() => '70abcdef0123'),
        ),
      )[0],
    ).toContain("had another replay's");
    expect(compare(browsers, await send(3, joining(newCode, newCode)))).toEqual([
      expect.stringContaining('a replay had two'),
    ]);
    expect(rows.size).toBe(6);
  });

  test('a write that is left out, or made twice', async () => {
    const { send, compare } = await silent();
    const browsers = await send(3, faithful);
    expect(compare(browsers, await send(1, ({ http }) => http.get('/')))).toEqual([
      'every browser sent POST /save, and a replay did not',
    ]);
    const twice: Script = (tools) => faithful(tools).then(() => faithful(tools));
    expect(compare(browsers, await send(1, twice))).toContain(
      'every browser sent POST /save 1 time, and a replay 2',
    );
  });
});

describe('a written recording', () => {
  test('is proved, stores a row for each replay, and fails a visit that the app refuses with a 200', async () => {
    let isFull = false;
    const { url, send, compare, rows } = await study((isStored) => ({
      ok: isStored && !isFull,
      place: rows.size + 1,
    }));
    const browsers = await send(5, faithful);
    const { source, flaws, doubts } = composeNotes(browsers, {}, url);
    const { body } = loadSource(source);
    expect([flaws, doubts, compare(browsers, await send(3, body)), rows.size]).toEqual([[], [], [], 8]);
    isFull = true;
    await expect(send(1, body)).rejects.toThrow('did not answer ok: true');
  });

  test.each<[string, (code: string) => string, (page: string) => string, string]>([
    [
      'stands at no fixed place',
      (code) => `${newCode()}${code}`,
      (page) => page.slice(-12),
      'no way was found for a replay to read its own',
    ],
    [
      'is changed by the page',
      (code) => `<p>${[...code].reverse().join('')}`,
      (page) => [...page.slice(3)].reverse().join(''),
      'from a code that the app gave it',
    ],
  ])('is refused if it would make up a code that %s', async (_, issue, read, why) => {
    const { url, send, compare, rows } = await study(() => 204, issue);
    const browsers = await send(5, async ({ http }) => save(http, read((await http.get('/')).text())));
    const { source, flaws, doubts } = composeNotes(browsers, {}, url);
    const replays = await send(3, loadSource(source).body);
    expect([rows.size, compare(browsers, replays)], 'no answer shows that nothing was stored').toEqual([
      5,
      [],
    ]);
    expect([...flaws, ...doubts]).toEqual([expect.stringContaining(why)]);
  });

  test("is refused if it would draw the number of somebody else's row", () => {
    const { flaws } = composeNotes(
      visitsOf((v) => v.request('POST', `/save?rowId=${70 + 2 * v.nth}&n=${(3 * v.nth) % 8}`)),
    );
    expect(flaws).toEqual(
      ['rowId', 'n'].map((name) =>
        expect.stringContaining(`at POST /save: query.${name}, whose origin was not found`),
      ),
    );
  });

  test('is refused if it leaves a write out', () => {
    const visits = visitsOf((v) => {
      v.request('GET', '/');
      const times = { from: v.now(), to: v.now() };
      v.request('POST', '/upload', { isBodyLost: true, ...times });
      v.notes.push({
        kind: 'call',
        noun: 'http',
        name: 'POST /upload',
        step: '',
        failed: false,
        code: '200',
        isOwn: true,
        ...times,
      });
    });
    expect(composeNotes(visits).flaws).toEqual(['a browser sent POST /upload, and a replay cannot']);
  });

  test('is refused if the app sent the visits different ways', () => {
    const visits = visitsOf((v) => {
      const page = v.nth % 3 ? '/lobby' : '/play';
      v.request('GET', '/', { type: 'Document', hops: [`http://app.test${page}`] });
      if (page === '/lobby') v.request('GET', '/lobby', { type: 'Document', hops: ['http://app.test/play'] });
      v.request('POST', '/play', { type: 'Document' });
    });
    expect(composeNotes(visits).flaws).toEqual([
      expect.stringMatching(/^GET \/ led \d of 8 browsers to .* as a lobby/),
    ]);
  });
});
