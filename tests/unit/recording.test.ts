// Each test makes up browser visits, has a journey written from them, and runs that to see what it sends.
import { randomInt } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, describe, expect, test } from 'vitest';
import { sockjsEndpoint, parseSockjsFrame } from '../../runner/protocols/http/sockjs.ts';
import { derivedId, randomId, randomSeed } from '../../runner/protocols/ddp/ids.ts';
import { createRandom } from '../../runner/api/random.ts';
import { seededStream } from '../../runner/schedule/seeds.ts';
import type { Note } from '../../runner/core/notes.ts';
import { maskValues } from '../../runner/recording/masked.ts';
import type { ComposeOptions } from '../../runner/recording/compose.ts';
import { Project, ROOT } from '../support/cli.ts';
import { composeNotes, digestOf, loadRecording, Visitor, visitsOf } from '../support/notes.ts';
import { typeErrors } from '../support/type-check.ts';

const sources: string[] = [];

function record(visits: Note[][], setting: Partial<ComposeOptions> = {}, app?: URL) {
  const recording = composeNotes(visits, setting, app);
  sources.push(recording.source);
  const env = Object.fromEntries(recording.environment.map(({ name, value }) => [name, value]));
  return { ...recording, env };
}

/** An id that no test can take for a word. */
const newId = () => `7X${randomId(13)}9Q`.replace(/^(.{8}).{2}/, '$14K');

async function crowd(source: string, stage = {}, size = 400): Promise<any[][][]> {
  const visit = loadRecording(source, stage);
  const visits = [];
  for (let id = 1; id <= size; id++) visits.push(await visit(id));
  return visits;
}

const names = (sent: any[][]) => sent.map(([name]) => name).join(' ');
const share = (visits: any[][][], name: string) =>
  visits.filter((sent) => sent.some(([one]) => one === name)).length / visits.length;

afterAll(() => {
  const project = new Project(Object.fromEntries(sources.map((source, index) => [`${index}.mts`, source])));
  const problems = typeErrors(
    project.folder,
    sources.map((_, index) => `${index}.mts`),
    {
      noUncheckedIndexedAccess: true,
      noUnusedLocals: true,
      paths: { busload: [join(ROOT, 'dist/runner/api/protocol.d.ts')] },
    },
  );
  project.remove();
  expect(problems, 'every journey that these tests wrote type-checks').toEqual([]);
});

describe('real transcripts', () => {
  test.each(['1.9.3-sockjs-websocket', '3.3.2-sockjs-websocket', '1.9.3-sockjs-xhr', '3.3.2-sockjs-xhr'])(
    'of Meteor %s give a journey that follows both kinds of id, and holds no credential',
    async (name) => {
      const text = readFileSync(join(ROOT, `tests/samples/ddp/meteor-${name}.jsonl`), 'utf8');
      const frames = text
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line));
      const { url } = frames.find((frame) => sockjsEndpoint(frame.url ?? ''));
      const visitor = new Visitor(0);
      const began = visitor.now();
      for (const { t, dir, data } of frames.filter(({ transport }) => transport !== 'http')) {
        const direction = dir === 'send' ? 'sent' : 'received';
        for (const text of parseSockjsFrame(direction, data).messages)
          visitor.notes.push({ kind: 'message', protocol: 'ddp', at: began + t, direction, text, url });
      }
      const { source, env } = record([visitor.end()], {}, new URL(`http://${new URL(url).host}/`));
      expect(source).toContain(`transport: '${name.endsWith('xhr') ? 'xhr' : 'sockjs'}'`);
      for (const [, secret] of text.matchAll(/(?:digest|token)\\+":\\+"([\w-]+)/g))
        expect(source).not.toContain(secret);

      const sent = await loadRecording(source, { env, answers: { 'responses.start': () => 'mine' } })();
      const seeds = sent.filter(([method]) => method === 'answers.save').map((call) => call.at(-1));
      expect(new Set(seeds).size).toBe(2);
      expect(sent).toContainEqual(['response', 'mine']);
      expect(sent.at(-1)).toEqual([
        'responses.submit',
        'mine',
        seeds.map((seed) => derivedId(seed, 'answers')),
      ]);
    },
  );
});

describe('values', () => {
  test('are followed from results, documents, seeds, responses, the data file and the visit', async () => {
    const { source, warnings, columns } = record(
      visitsOf(
        (v) => {
          const [task, order, csrf, cart, seed] = [
            newId(),
            newId(),
            newId() + newId(),
            newId(),
            randomSeed(),
          ];
          v.request('GET', '/', { type: 'Document', response: `<meta name="csrf" content="${csrf}">` });
          v.request('GET', '/cart', { response: JSON.stringify({ cart: { id: cart } }) });
          v.request('POST', `/cart/${cart}?who=${encodeURIComponent(v.row.email!)}`, {
            headers: { 'X-CSRF-Token': csrf, 'Content-Type': 'application/json' },
            body: JSON.stringify({ age: Number(v.row.age) }),
          });
          v.subscribe('tasks', [], 'tasks', [{ _id: task }]);
          v.subscribe('pages', [], 'pages', [
            { _id: '7Xa4KbQ9ZcD2eF8gH', page: 1 },
            { _id: '8Yb5LcR2ZdE3fG9hJ', page: 2 },
          ]);
          v.step('order', () => v.call('order', [task, '8Yb5LcR2ZdE3fG9hJ'], { lines: [{ id: order }] }));
          v.send('/notes/insert', [{ _id: derivedId(seed, 'notes') }], { randomSeed: seed })();
          v.call('pay', [
            { [order]: `note ${derivedId(seed, 'notes', 1)}` },
            `guest-${v.id}`,
            { $date: v.now() },
          ]);
        },
        (nth) => ({ email: `p${nth}+x@example.com`, age: String(30 + 3 * nth), unused: `other${nth}` }),
      ),
    );
    expect(warnings).toEqual([]);
    expect(columns.sort()).toEqual(['age', 'email']);
    const sent = await loadRecording(source, {
      data: { email: 'a&b@example.com', age: '7' },
      documents: {
        tasks: [{ _id: 'T' }],
        pages: [
          { _id: 'P1', page: 1 },
          { _id: 'P2', page: 2 },
        ],
      },
      answers: {
        '/': () => '<meta name="csrf" content="C">',
        '/cart': () => ({ cart: { id: 'K' } }),
        order: () => ({ lines: [{ id: 'O' }] }),
      },
    })(42);
    const seed = sent.at(-2)!.at(-1);
    expect(sent.slice(2)).toEqual([
      ['/cart/K?who=a%26b%40example.com', { headers: { 'x-csrf-token': 'C' }, json: { age: 7 } }],
      ['tasks'],
      ['pages'],
      ['order', 'T', 'P2'],
      ['/notes/insert', { _id: derivedId(seed, 'notes') }, seed],
      [
        'pay',
        { O: `note ${derivedId(seed, 'notes', 1)}` },
        'guest-42',
        { $date: expect.closeTo(Date.now(), -5) },
      ],
    ]);
  });

  test('that a seeded choice gave vary over its whole range, and stay together where they went together', async () => {
    const rooms = ['red', 'green', 'blue', 'never drawn'];
    const { source, warnings } = record(
      visitsOf((v) => {
        const room = v.draw('pick', rooms, rooms[v.nth % 3]);
        v.subscribe('room', [room]);
        v.call('say', [room, v.draw('pick', ['a', 'b'], 'a', 2), v.draw('int', [1, 500], 7 * v.nth + 1)]);
      }),
    );
    const visits = await crowd(source);
    expect(warnings).toEqual([]);
    expect(new Set(visits.map(([room]) => room![1]))).toEqual(new Set(rooms));
    expect(visits.every(([room, say]) => room![1] === say![1])).toBe(true);
    expect(new Set(visits.map(([, say]) => say![2]))).toEqual(new Set(['a', 'b']));
    expect(Math.max(...visits.map(([, say]) => say![3]))).toBeGreaterThan(450);
  });

  test('that a user took from a list of the server are taken from the list that the replay gets', async () => {
    const { source } = record(
      visitsOf((v) => {
        const [found, shown] = [0, 1].map(() => [newId(), newId(), newId()]) as [string[], string[]];
        v.call(
          'search',
          [],
          found.map((id) => ({ id })),
        );
        v.subscribe(
          'films',
          [],
          'films',
          shown.map((_id) => ({ _id })),
        );
        v.call('open', [found[v.nth % 3], shown[(v.nth + 1) % 3]]);
      }),
    );
    const stage = {
      answers: { search: () => [{ id: 'a' }, { id: 'b' }] },
      documents: { films: [{ _id: 'c' }, { _id: 'd' }] },
    };
    const opened = (await crowd(source, stage)).map((sent) => sent[2]!.slice(1).join(''));
    expect(new Set(opened)).toEqual(new Set(['ac', 'ad', 'bc', 'bd']));
  });

  test('that cannot be explained get a comment and a warning, and still vary', async () => {
    const made: string[] = [];
    const { source, warnings } = record(
      visitsOf((v) => {
        made.push(newId());
        v.call('join', [made.at(-1), ['left', 'right'][v.nth % 2], 100 + 13 * v.nth]);
        v.call('again', [made.at(-1)]);
      }),
    );
    expect(warnings.map((warning) => warning.split(' varies')[0])).toEqual(
      [0, 1, 2].map((nth) => `join: params[${nth}]`),
    );
    expect(source.match(/\/\/ Check: join/g)).toHaveLength(3);
    for (const id of made) expect(source).not.toContain(id);
    const visits = await crowd(source);
    expect(new Set(visits.map(([join]) => join![1])).size).toBe(visits.length);
    expect(new Set(visits.map(([join]) => join![2]))).toEqual(new Set(['left', 'right']));
    expect(visits.every(([join, again]) => join![1] === again![1])).toBe(true);
  });

  test("of EJSON's types come back as they went", async () => {
    const params = [
      { $date: 86_400_000 },
      { $binary: 'AQID' },
      { $InfNaN: -1 },
      { $InfNaN: 0 },
      { $regexp: '^a.b', $flags: 'i' },
      { $escape: { $date: 5 } },
      null,
    ];
    const { source } = record(visitsOf((v) => v.call('echo', params)));
    expect(await loadRecording(source)()).toEqual([['echo', ...params]]);
  });

  test('stay text, whatever the app calls things', async () => {
    const pieces = [
      "'",
      '"',
      '`',
      '\\',
      '${',
      '}',
      '$',
      '{',
      '*/',
      '\n',
      '\r',
      '\u2028',
      '\u202e',
      '\ud800',
      '\0',
      '//',
      ' ',
      'a',
      ';',
      'é',
      '__proto__',
      'class',
    ];
    const text = fc
      .array(fc.constantFrom(...pieces), { minLength: 1, maxLength: 7 })
      .map((parts) => parts.join(''));
    const property = fc.asyncProperty(text, text, text, async (name, key, value) => {
      const params = (id: number, result: string) => [{ [key]: value }, `${value}${id}${key}`, result];
      const { source } = composeNotes(
        visitsOf(
          (v) => {
            const id = newId();
            v.step(name, () => v.call(name, [], { [key]: id }));
            v.call(`${name}2`, [...params(v.id, id), ['x', value][v.nth % 2]]);
          },
          undefined,
          4,
        ),
        { name },
      );
      const [, [, ...sent] = []] = await loadRecording(source, {
        answers: { [name]: () => ({ [key]: 'R' }) },
      })(77);
      expect(JSON.stringify(sent.slice(1, 3))).toBe(JSON.stringify(params(77, 'R').slice(1)));
      // EJSON itself cannot carry that key.
      if (key !== '__proto__') expect(sent[0]).toEqual({ [key]: value });
      expect(source).not.toMatch(/[\0\r\u2028\u202e]/);
    });
    await fc.assert(property, { seed: 7, numRuns: 60 });
  });
});

describe('values on the web', () => {
  const WORDS = [
    'aazszdic',
    'bqwwkrpe',
    'czzpnmma',
    'dkkqoxxe',
    'eppwzzqa',
    'fjjxuukn',
    'gyyhtrre',
    'hoowqmmz',
  ];
  const post = (v: Visitor, path: string, json: unknown) =>
    v.request('POST', path, { headers: { 'content-type': 'application/json' }, body: JSON.stringify(json) });

  test('that are the same in every visit stay as they are, whatever digits the draws have', async () => {
    const property = fc.asyncProperty(
      fc.array(fc.integer({ min: 0, max: 2 }), { minLength: 8, maxLength: 8 }),
      fc.array(fc.constantFrom(...'012.-v '), { minLength: 5, maxLength: 12 }),
      async (draws, letters) => {
        const constants = { version: '2.1.0', label: letters.join(''), ids: '11 12 13 14 15 16 17 18' };
        const { source } = composeNotes(
          visitsOf((v) => post(v, '/save', { answer: v.draw('int', [0, 2], draws[v.nth]), ...constants })),
        );
        for (const [[, { json }]] of (await crowd(source, {}, 5)) as any)
          expect(json).toMatchObject(constants);
      },
    );
    await fc.assert(property, { seed: 3, numRuns: 25 });
  });

  test("are read from a redirect's path and query, and the replay fails where it is led elsewhere", async () => {
    const { source, warnings, flaws } = record(
      visitsOf((v) => {
        const [code, seat] = [WORDS[v.nth], 40 + 3 * v.nth];
        v.request('GET', '/join', {
          type: 'Document',
          hops: [`http://app.test/p/${code}/consent?seat=${seat}`],
        });
        post(v, `/p/${code}/consent`, { seat });
      }),
    );
    expect([warnings, flaws]).toEqual([[], []]);
    const ledTo = (path: string) =>
      loadRecording(source, { responses: { '/join': { url: `http://app.test${path}` } } })();
    expect((await ledTo('/p/mine/consent?seat=7'))[1]).toEqual(['/p/mine/consent', { json: { seat: 7 } }]);
    await expect(ledTo('/p/mine/full?seat=7')).rejects.toThrow('did not lead to /p/*/consent');
  });

  test('are read from a page, however it spells them', async () => {
    const page = (token: string, id: number) =>
      `<input name="old" value="${id}0"><input value="${token.replaceAll('+', '&#x2B;')}" name="state">
       <a href="/?next=${encodeURIComponent(`${token}/q`)}">Next</a><script>start({"row":${id},"url":"x\\/${id}y"})</script>`;
    const { source, warnings } = record(
      visitsOf((v) => {
        const [token, row] = [`${newId()}+${v.nth}=`, 17 + v.nth * 3];
        v.request('GET', '/', { type: 'Document', response: page(token, row) });
        post(v, '/save', { state: token, next: `${token}/q`, row, url: `x/${row}y` });
      }),
    );
    expect(warnings).toEqual([]);
    const [, saved] = await loadRecording(source, { answers: { '/': () => page('a+b=', 5) } })();
    expect(saved![1].json).toEqual({ state: 'a+b=', next: 'a+b=/q', row: 5, url: 'x/5y' });
  });

  test('that name a person are new in each replay, and the same wherever it repeats them', async () => {
    const recorded = new Set<unknown>();
    const { source, flaws } = record(
      visitsOf((v) => {
        const person = {
          label: `P${v.now()}`,
          who: `W${String(v.id + 500).padStart(5, '0')}`,
          id: `user-${crypto.randomUUID()}`,
          subject: 1e13 + randomInt(1e13),
        };
        for (const value of Object.values(person)) recorded.add(value);
        post(v, '/join', person);
        v.request('POST', '/json', { body: JSON.stringify({ ...person, rt: 300 + v.nth }) });
        v.request('POST', '/csv', {
          body: `"rt","who"\n"${200 + 7 * v.nth}","${person.id}"\n"${v.nth % 3}","${person.id}"`,
        });
      }),
    );
    expect(flaws).toEqual([]);
    // The recorded visits had the ids from 11 to 18.
    const visits = (await crowd(source)).slice(18);
    const made = visits.flatMap(([join]) => Object.values(join![1].json));
    expect(new Set([...made, ...recorded]).size).toBe(made.length + recorded.size);
    for (const [join, json, csv] of visits) {
      expect(JSON.parse(json![1].body)).toMatchObject(join![1].json);
      expect(csv![1].body).toMatch(new RegExp(`^"rt","who"(\n"\\d+","${join![1].json.id}"){2}$`));
    }
  });

  test('that are named by the clock are new in each replay, though two browsers began in one millisecond', async () => {
    const at = Date.now();
    const visits = visitsOf((v) => {
      const time = at + (v.nth >> 1);
      post(v, '/join', { who: `P${time}`, label: `P${time}x${v.id}` });
    });
    for (const [begin] of visits) Object.assign(begin!, { at });
    const { source, warnings } = record(visits);
    expect(warnings).toEqual([]);
    expect(new Set((await crowd(source)).map(([join]) => join![1].json.who)).size).toBe(400);
  });

  test("that are a Prolific stand-in's ids keep their start, by which a test's rows are found", async () => {
    const { source, warnings } = record(
      visitsOf((v) =>
        post(v, '/join', { pid: `b0510ad0${crypto.randomUUID().replaceAll('-', '').slice(-16)}` }),
      ),
    );
    const ids = (await crowd(source)).map(([join]) => join![1].json.pid);
    expect(new Set(ids.filter((id) => /^b0510ad0[\da-f]{16}$/.test(id))).size).toBe(400);
    expect(warnings).toEqual([]);
  });

  test('that are trials in a shuffled order are not taken for people', () => {
    const trials = (nth: number) =>
      WORDS.map((_, at) => ({ stimulus: `${WORDS[(at + nth) % 8]}`, id: (at + nth) % 8 }));
    expect(record(visitsOf((v) => post(v, '/save', trials(v.nth)))).flaws).toEqual([]);
  });

  function shuffled<Item>(items: Item[], seed: number): Item[] {
    const random = createRandom(seededStream('shuffle', seed));
    const left = [...items];
    return items.flatMap(() => left.splice(random.int(0, left.length - 1), 1));
  }
  const bodies = (sent: any[][]) => sent.flatMap(([, options]) => options?.json ?? []);

  test('that the page shuffled come once each, with what belongs to them, however many trials there were', async () => {
    const pool = Array.from({ length: 30 }, (_, item) => ({ item, word: `${WORDS[item % 8]}` }));
    for (let seed = 0; seed < 10; seed++) {
      const { source, flaws } = composeNotes(
        visitsOf((v) => {
          for (const trial of shuffled(pool, seed * 8 + v.nth).slice(0, 5 + (v.nth % 3)))
            post(v, '/rate', trial);
        }),
      );
      expect(flaws).toEqual([]);
      for (const trials of (await crowd(source, {}, 40)).map(bodies)) {
        expect(new Set(trials.map(({ item }) => item)).size).toBe(Math.max(5, trials.length));
        for (const { item, word } of trials) expect(word).toBe(pool[item]!.word);
      }
    }
  });

  test('that the page shuffled in a path come once each', async () => {
    const words = ['apple', 'river', 'chair', 'storm'];
    const { source } = record(
      visitsOf((v) => shuffled(words, v.nth).forEach((word) => post(v, `/rate/${word}`, {}))),
    );
    for (const sent of await crowd(source, {}, 40))
      expect(names(sent.sort())).toBe('/rate/apple /rate/chair /rate/river /rate/storm');
  });

  test("that the page shuffled from the server's list come once each, from the replay's own list", async () => {
    const { source } = record(
      visitsOf((v) => {
        const items = [newId(), newId(), newId(), newId()];
        v.request('GET', '/items', { response: JSON.stringify(items.map((id) => ({ id }))) });
        for (const id of shuffled(items, v.nth)) post(v, '/rate', { id });
      }),
    );
    const answers = { '/items': () => [...'abcd'].map((id) => ({ id })) };
    for (const trials of (await crowd(source, { answers }, 40)).map(bodies))
      expect(trials.map(({ id }) => id).sort()).toEqual([...'abcd']);
  });

  describe('that the app dealt in a page', () => {
    const page = (items: number[]) =>
      `<script>ITEMS = ${JSON.stringify(items.map((item) => ({ item, src: `img${item}.png` })))}</script>`;
    const dealing = (order: (items: number[], nth: number) => number[]) =>
      visitsOf((v) => {
        const items = shuffled([...Array(90).keys()], v.nth).slice(0, 4);
        v.request('GET', '/', { type: 'Document', response: page(items) });
        for (const item of order(items, v.nth)) post(v, '/rate', { item });
      });

    test('are read from it, to the last', async () => {
      const { source, warnings } = record(dealing((items) => items));
      expect(warnings).toEqual([]);
      const sent = await loadRecording(source, { answers: { '/': () => page([91, 92, 93, 94]) } })();
      expect(bodies(sent).map(({ item }) => item)).toEqual([91, 92, 93, 94]);
    });

    test('are refused if they cannot be', () => {
      expect(record(dealing(shuffled)).flaws).toContainEqual(
        expect.stringContaining('the app gave each browser the value at POST /rate: json.item'),
      );
    });
  });

  test.each([
    ['a form', (arm: string) => `<input name="${arm}_rating">`],
    [
      'a script',
      (arm: string) => `<script>var COND = ${arm.charCodeAt(0)}; ask('gain', 'loss', 'even')</script>`,
    ],
    ['JSON', (arm: string) => JSON.stringify({ treatment: arm[0] })],
    ['a setting of any name', (arm: string) => JSON.stringify({ cell: arm.charCodeAt(0) % 10, page: 1 })],
  ])('that an assignment in %s decided follow the assignment of the replay', async (_, page) => {
    const arms = ['gain', 'loss', 'even'];
    const { source, flaws } = record(
      visitsOf((v) => {
        const arm = arms[v.nth % 3]!;
        v.request('GET', '/', { type: 'Document', response: page(arm) });
        post(v, '/save', { [`${arm}_rating`]: 4 });
      }),
    );
    expect(flaws).toEqual([]);
    for (const arm of arms) {
      for (const sent of await crowd(source, { answers: { '/': () => page(arm) } }, 10))
        expect(bodies(sent)).toEqual([{ [`${arm}_rating`]: 4 }]);
    }
  });

  test("that go with a group's password are not chosen by it, so that it stays out of the file", () => {
    const { source } = record(
      visitsOf((v) => {
        v.request('GET', '/', { response: JSON.stringify({ groupPassword: ['heron', 'otter'][v.nth % 2] }) });
        post(v, '/save', v.nth % 2 ? { first: 1 } : { second: 1 });
      }),
    );
    expect(source).not.toMatch(/heron|otter/);
  });

  test('that only some were asked for, and fewer gave, are sent only by replays that were asked', async () => {
    const page = (isAsked: boolean) => `<form>${isAsked ? '<input name="reason">' : ''}</form>`;
    const { source } = record(
      visitsOf((v) => {
        v.request('GET', '/', { type: 'Document', response: page(v.nth < 4) });
        post(v, '/save', v.nth < 2 ? { reason: 'none' } : {});
      }),
    );
    const shareOf = async (isAsked: boolean) =>
      (await crowd(source, { answers: { '/': () => page(isAsked) } })).filter(
        (sent) => bodies(sent)[0].reason,
      ).length / 400;
    expect(await shareOf(false)).toBe(0);
    expect(await shareOf(true)).toBeCloseTo(0.5, 1);
  });

  test('that name the assignment in other words follow it too', async () => {
    const { source } = record(
      visitsOf((v) => {
        v.request('GET', '/', { response: `{"condition":${v.nth % 2}}` });
        post(v, '/save', { frame: ['gain', 'loss'][v.nth % 2] });
      }),
    );
    const visits = await crowd(source, { answers: { '/': () => '{"condition":1}' } }, 20);
    expect(new Set(visits.map((sent) => bodies(sent)[0].frame))).toEqual(new Set(['loss']));
  });

  test.each<[string, (v: Visitor, arm: string) => void, string]>([
    ['a call', (v, arm) => v.call(`${arm}.save`), 'the app had 4 of 8 browsers send'],
    ['a field', (v, arm) => v.call('save', [{ [arm]: 1 }]), 'the app chose what each browser sent at save'],
  ])('are refused where an assignment that a replay cannot read decided %s', (_, act, why) => {
    const assigned = (armOf: (v: Visitor) => string) =>
      visitsOf((v) => {
        v.subscribe('me', [], 'players', [{ _id: newId(), condition: armOf(v) }]);
        act(v, v.nth % 2 ? 'gain' : 'loss');
      });
    expect(record(assigned((v) => `${v.nth % 2}`)).flaws).toContainEqual(expect.stringContaining(why));
    expect(record(assigned((v) => `${v.nth >> 2}`)).flaws).toEqual([]);
  });

  test.each(['base64', 'base64url'] as const)('that are packed in %s are packed anew', async (format) => {
    const { source, flaws } = record(
      visitsOf((v) => {
        const json = JSON.stringify({ pid: crypto.randomUUID(), version: '2.1.0', mood: '???>>>' });
        post(v, '/save', { data: Buffer.from(json).toString(format) });
      }),
    );
    expect(flaws).toEqual([]);
    const texts = (await crowd(source)).map((sent) => bodies(sent)[0].data);
    expect(texts[0]).toMatch(format === 'base64' ? /[+/]/ : /[-_]/);
    const rows = texts.map((text) => JSON.parse(Buffer.from(text, 'base64').toString()));
    expect(new Set(rows.map(({ pid }) => pid)).size).toBe(400);
    expect(rows[0]).toMatchObject({ version: '2.1.0', mood: '???>>>' });
  });

  test('that are tables of differing lengths keep their rows and constants', async () => {
    const table = (subject: string, practice: number, rt: (row: number) => unknown) =>
      [
        'subject,version,stimulus,rt',
        ...[...Array(practice).fill('"Press ""F"", or J"'), 'red word', 'blue word'].map(
          (stimulus, row) => `${subject},2.1.0,${stimulus},${rt(row)}`,
        ),
        '',
      ].join('\r\n');
    const { source, flaws } = record(
      visitsOf((v) => {
        const body = table(
          `k${v.nth}x${WORDS[v.nth]}`,
          v.nth ? 1 + (v.nth % 2) : 4,
          (row) => 300 + 41 * v.nth + row,
        );
        v.request('POST', '/save', { body });
      }),
    );
    expect(flaws).toEqual([]);
    const sent = (await crowd(source)).map(([save]) => save![1].body.replace(/\d{3}(?=\r)/g, 'RT'));
    const subjects = sent.map((body) => /\n(\w+)/.exec(body)![1]!);
    expect(new Set(subjects).size).toBe(400);
    sent.forEach((body, nth) =>
      expect([1, 2, 4].map((practice) => table(subjects[nth]!, practice, () => 'RT'))).toContain(body),
    );
  });

  test.each<[string, (v: Visitor) => string]>([
    ['encrypted data', () => Buffer.from(crypto.getRandomValues(new Uint8Array(90))).toString('base64')],
    ['a table with no header', (v) => `${newId()},red word,3\n`.repeat(2 + v.nth)],
    ['markup', (v) => `<trial word="red one" by="${newId()}"/>`.repeat(2 + v.nth)],
    ['a name with a counter', (v) => `data_${850 + 17 * v.nth}.csv`],
  ])('that are %s are refused, and not made up', (_, make) => {
    expect(record(visitsOf((v) => post(v, '/save', { data: make(v) }))).flaws).toEqual([
      expect.stringContaining('a value of its own at POST /save: json.data'),
    ]);
  });

  test.each([0, 5.5, -8])(
    'that are named by a time %s hours from UTC are new in each replay',
    async (hours) => {
      const nameAt = (ms: number) =>
        `data_${new Date(ms + hours * 3_600_000).toISOString().replace(/[:.]/g, '-')}.csv`;
      const { source, flaws } = record(visitsOf((v) => post(v, '/save', { file: nameAt(v.now()) })));
      expect(flaws).toEqual([]);
      const earliest = nameAt(Date.now() - 200_000);
      const files = (await crowd(source)).map((sent) => bodies(sent)[0].file).sort();
      expect(new Set(files).size).toBe(400);
      expect([files[0] > earliest, files[399] < nameAt(Date.now())]).toEqual([true, true]);
      expect(files[0].replace(/\d/g, '0')).toBe(earliest.replace(/\d/g, '0'));
    },
  );

  test('that are ids in several parts are made in the same layout', async () => {
    const { source, flaws } = record(
      visitsOf((v) =>
        post(v, '/save', {
          participant_id: `mju${WORDS[v.nth]!.slice(0, 4)}${v.nth}-${WORDS[v.nth]!.slice(1, 4)}${v.nth}`,
        }),
      ),
    );
    expect(flaws).toEqual([]);
    const ids = (await crowd(source)).map((sent) => bodies(sent)[0].participant_id);
    expect(new Set(ids.filter((id) => /^[a-z\d]{8}-[a-z\d]{4}$/.test(id))).size).toBe(400);
  });

  test("that the database numbered are read from the app, though they equal the users' numbers", async () => {
    const page = (id: number) => `<div data-response="${id}">`;
    const { source } = record(
      visitsOf((v) => {
        v.request('GET', '/', { type: 'Document', response: page(v.nth + 1) });
        post(v, '/save', { response: v.nth + 1, file: `r${v.nth + 1}.json` });
      }),
    );
    const sent = await loadRecording(source, { answers: { '/': () => page(77) } })();
    expect(bodies(sent)).toEqual([{ response: 77, file: 'r77.json' }]);
  });

  test('that repeat an answer inside a text agree with it', async () => {
    const { source } = record(
      visitsOf((v) => {
        const answer = v.draw('pick', ['1', '2', '3'], `${1 + (v.nth % 3)}`);
        post(v, '/save', { answer, label: `wave 2 form ${answer}` });
      }),
    );
    for (const [{ answer, label }] of (await crowd(source, {}, 20)).map(bodies))
      expect(label).toBe(`wave 2 form ${answer}`);
  });

  test('that are short comments are made up, but codes of plain letters are not', () => {
    const comments = [
      'Overall',
      'Question',
      'Quick',
      'Less',
      'Fine noticed',
      'This easy',
      'Quick that',
      'Easy',
    ];
    const { flaws, source } = record(
      visitsOf((v) => post(v, '/save', { comment: comments[v.nth], who: WORDS[v.nth] })),
    );
    expect(source).toContain('comment: random.text(');
    expect(flaws).toEqual([expect.stringContaining('json.who')]);
  });

  test('that a form gives several times are sent several times', async () => {
    const headers = { 'content-type': 'application/x-www-form-urlencoded' };
    const { source } = record(
      visitsOf((v) => v.request('POST', '/', { headers, body: v.nth % 2 ? 'a=1&a=2&b=' : 'a=1&b=' })),
    );
    expect(new Set((await crowd(source)).map(([sent]) => sent![1].body))).toEqual(
      new Set(['a=1&a=2&b=', 'a=1&b=']),
    );
  });
});

describe('sockets', () => {
  const say =
    (v: Visitor, protocol: string, url: string) => (direction: 'sent' | 'received', text: unknown) => {
      const at = v.now();
      const note = {
        protocol,
        direction,
        at,
        url,
        openedAt: 1,
        text: typeof text === 'string' ? text : JSON.stringify(text),
      };
      v.notes.push({ kind: 'message', ...note });
      return at;
    };

  test("of Socket.IO are written with their options, and wait for the pushes that the page needed, but not for other people's", () => {
    const { source, flaws } = record(
      visitsOf((v) => {
        const packet = say(v, 'socketio', 'ws://app.test/io/?room=a&EIO=4&transport=websocket');
        const [sid, nonce] = [newId(), newId()];
        v.step('open', () => {
          packet('sent', `0/stars,{"who":"P${v.id}"}`);
          packet('received', `0/stars,{"sid":"${sid}"}`);
          packet('received', `2/stars,["hello",{"nonce":"${nonce}"}]`);
          packet('sent', `2/stars,0["join","${sid}","${nonce}"]`);
          packet('received', '3/stars,0[{"ok":true}]');
          if (v.nth < 7) packet('received', '2/stars,["somebody joined",{}]');
        });
        v.think();
        v.step('vote', () => {
          packet('sent', '2/stars,["vote",4]');
          packet('received', '2/stars,["counted"]');
        });
      }),
    );
    expect(flaws).toEqual([]);
    expect(source.replace(/\s+/g, ' ')).toContain(
      "socketio.connect('/stars', { path: '/io/', query: { room: 'a' }, auth: { who: `P${visit.id}` }, transports: ['websocket'], }); const hello = await io.receive('hello'); await io.call('join', io.id, hello.nonce); return io;",
    );
    expect(source).toMatch(/io\.emit\('vote', 4\);\s+await io\.receive\('counted'\);/);
    expect(source).not.toContain('somebody');
  });

  test.each([
    [
      'binary messages',
      (v: Visitor) => v.notes.push({ kind: 'unreplayable', url: 'ws://app.test/stream' }),
      'to /stream that are binary',
    ],
    [
      'a protocol with no recorder',
      (v: Visitor) => say(v, 'toy', 'ws://app.test/toy')('sent', 'hi'),
      'speaks toy on /toy',
    ],
    [
      'a socket on another port',
      (v: Visitor) => say(v, 'websocket', 'ws://app.test:81/')('sent', 'hi'),
      'to app.test:81',
    ],
    [
      "the answer to a server's event",
      (v: Visitor) =>
        ['0', '35[{"yes":1}]'].map((text) =>
          say(v, 'socketio', 'ws://app.test/socket.io/?EIO=4&transport=websocket')('sent', text),
        ),
      "answers the server's Socket.IO events",
    ],
  ])('that carry %s are refused by name', (_, act, why) => {
    const visits = visitsOf((v) => {
      v.request('GET', '/');
      act(v);
    });
    expect(composeNotes(visits).flaws).toEqual([expect.stringContaining(why)]);
  });
});

describe('credentials', () => {
  test('never reach the file, and the replay sends them all the same', async () => {
    const jwt = 'eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2lnbmF0dXJl';
    const accounts = [
      ['ann', 'first-pw'],
      ['bob', 'second-pw'],
      ['cy', 'never-drawn-pw'],
    ];
    const { source, env, environment } = record(
      visitsOf((v) => {
        const token = newId() + newId();
        const account = v.draw('pick', accounts, accounts[v.nth % 2]!);
        v.notes.push(
          ...['p&ss word', account[1]!, `own-${v.id}`].map((text) => ({ kind: 'password' as const, text })),
        );
        v.request('GET', '/in/9f8Xk2LmQ7pZr4TvB6nWc3YdH5?apiKey=k-123456', {
          headers: { Authorization: `Bearer ${jwt}` },
        });
        v.call('login', [{ user: { username: 'ann' }, password: digestOf('p&ss word') }], { token });
        v.call('login', [{ resume: token }]);
        v.call('changePassword', [digestOf('p&ss word'), digestOf(`own-${v.id}`)]);
        v.call('plain', [
          account[0],
          account[1],
          { pin: 4711, from: '/?apiKey=k-123456', q: 'x=p%26ss+word' },
          'from the shell',
        ]);
      }),
      { env: { MY_TOKEN: 'from the shell' }, secrets: ['from the shell'] },
    );
    const secrets = [
      'p&ss',
      'p%26ss',
      digestOf('p&ss word').digest,
      jwt,
      'k-123456',
      '9f8Xk2',
      '-pw',
      'own-',
      '4711',
      'the shell',
    ];
    for (const secret of secrets) expect(source).not.toContain(secret);
    expect(environment).toContainEqual({ name: 'TEST_PASSWORD', value: 'p&ss word', isNew: true });
    expect(environment).toContainEqual({ name: 'MY_TOKEN', value: 'from the shell', isNew: false });
    expect(() => loadRecording(source)).toThrow(/^Set \w+ in the environment/);

    const sent = await loadRecording(source, { env, answers: { login: () => ({ token: 'T' }) } })(5);
    expect(sent.slice(0, 4)).toEqual([
      ['/in/9f8Xk2LmQ7pZr4TvB6nWc3YdH5?apiKey=k-123456', { headers: { authorization: `Bearer ${jwt}` } }],
      ['login', { username: 'ann', password: 'p&ss word' }],
      ['login', { token: 'T' }],
      ['changePassword', digestOf('p&ss word'), digestOf('own-5')],
    ]);
    expect(accounts).toContainEqual(sent[4]!.slice(1, 3));
    expect(sent[4]!.slice(3)).toEqual([
      { pin: 4711, from: '/?apiKey=k-123456', q: 'x=p%26ss+word' },
      'from the shell',
    ]);
  });

  test("from a user's one login serve its later visits", async () => {
    const { source } = record(
      visitsOf(
        (v) => {
          const token = newId() + newId();
          v.notes.push({ kind: 'part', name: 'login', at: v.now() });
          v.call('login', [{ user: { email: v.row.email }, password: digestOf(v.row.word!) }], { token });
          v.notes.push({ kind: 'part', name: 'journey', at: v.now() });
          v.message('sent', { msg: 'connect' });
          v.call('login', [{ resume: token }]);
        },
        (nth) => ({ email: `p${nth}@example.com`, word: 'same for all' }),
      ),
    );
    const visits = await crowd(
      source,
      { data: { email: 'e', word: 'w' }, answers: { login: () => ({ token: 'T' }) } },
      2,
    );
    expect(visits).toEqual([
      [['login', { email: 'e', password: 'w' }], ['disconnect'], ['login', { token: 'T' }]],
      [['login', { token: 'T' }]],
    ]);
  });
});

describe('visits that differ in shape', () => {
  test('become branches that keep their shares, and what excluded or needed each other', async () => {
    const { source, warnings } = record(
      visitsOf((v) => {
        const id = newId();
        v.call('open');
        if (v.nth < 4) v.step('long', () => v.call('long', [], id));
        else v.step(v.nth < 6 ? 'short' : 'other', () => v.call(v.nth < 6 ? 'short' : 'other'));
        v.think();
        v.call('middle');
        if (v.nth < 2) v.call('extra', [id]);
        v.call('end', [v.nth < 4 ? { id } : {}]);
      }),
    );
    expect(warnings).toContain('Only 2 of 8 visits went through extra; about that share of replays do.');
    const visits = await crowd(source, { answers: { long: () => 'L' } });
    expect(new Set(visits.map((sent) => JSON.stringify(sent.slice(1))))).toEqual(
      new Set([
        '[["long"],["middle"],["extra","L"],["end",{"id":"L"}]]',
        '[["long"],["middle"],["end",{"id":"L"}]]',
        '[["short"],["middle"],["end",{}]]',
        '[["other"],["middle"],["end",{}]]',
      ]),
    );
    for (const name of ['extra', 'short', 'other']) expect(share(visits, name)).toBeCloseTo(0.25, 1);
  });

  test("take the journey's own probability where it has one, and a branch that was never seen is warned of", async () => {
    const { source, warnings } = record(
      visitsOf((v) => {
        v.call('open');
        v.draw('chance', [0.02], false, 9);
        if (v.draw('chance', [0.8], v.nth < 3, 2)) v.call('often');
        v.think();
        if (v.draw('chance', [0.1], v.nth % 2 === 0, 3)) return v.leave();
        v.call('end');
      }),
    );
    expect(warnings).toEqual([expect.stringContaining('0.02 at test.ts:9 never came true')]);
    const visits = await crowd(source, {}, 1000);
    expect(share(visits, 'often')).toBeCloseTo(0.8, 1);
    expect(share(visits, 'end')).toBeCloseTo(0.9, 1);
  });

  test('become a loop where only a count varies', async () => {
    const { source, warnings } = record(
      visitsOf((v) => {
        for (let left = v.draw('int', [1, 9], [1, 2, 5, 6][v.nth % 4]!); left > 0; left--) {
          v.think();
          v.step('rate', () => v.call('rate', [v.draw('int', [10, 99], 10 + v.nth + left, 2)]));
        }
        for (let left = 2 + (v.nth % 2); left > 0; left--) v.call('poll');
      }),
    );
    expect(source.match(/ddp\.call/g)).toHaveLength(2);
    expect(warnings).toEqual([expect.stringContaining('poll 2 to 3 times')]);
    const counts = (await crowd(source)).map((sent) => sent.filter(([name]) => name === 'rate').length);
    expect(new Set(counts).size).toBe(9);
  });

  test('are no branch where a call only raced with its neighbour or the end of a step', async () => {
    const { source, warnings } = record(
      visitsOf((v) => {
        v.step('open', () => {
          for (const name of v.nth % 2 ? ['a', 'b'] : ['b', 'a']) v.call(name);
          if (v.nth % 3) v.call('late');
        });
        if (v.nth % 3 === 0) v.call('late');
      }),
    );
    expect(warnings).toEqual([]);
    expect(new Set((await crowd(source)).map((sent) => names(sent.sort())))).toEqual(new Set(['a b late']));
  });
});

test("a run's copy of a recording has no value left, however its templates nest", () => {
  const source = "await http.get(`/p/${encode(\n`ann \\` ${f({ a: '}`' }, `lee`)}`)}&bo`, 'cy', 123456);";
  expect(maskValues(source)).toBe("await http.get(`/p…\n`, '…', 0);");
});

test('a replay waits where the browser did, and only there', async () => {
  const { source } = record(
    visitsOf((v) => {
      const stop = v.subscribe('feed', []);
      const [a, b] = [v.send('a'), v.send('b')];
      b();
      a();
      v.call('after both');
      const slow = v.send('slow');
      for (let tick = 0; tick < 50; tick++) v.now();
      v.step('quick', () => v.call('quick'));
      v.think();
      slow();
      stop();
      v.send('refused')({ error: { error: 403 } });
    }),
  );
  const held = new Map<string, () => void>();
  const hold = (name: string) => () => new Promise<void>((resolve) => held.set(name, resolve));
  const settle = () => new Promise(setImmediate);
  const answers = {
    a: hold('a'),
    b: hold('b'),
    'after both': hold('c'),
    slow: hold('slow'),
    refused: () => Promise.reject({ error: 403 }),
  };
  const sent = loadRecording(source, { answers })();
  for (const [release, expected] of [
    ['', 'a b'],
    ['b', 'a b'],
    ['a', 'a b c'],
    ['c', 'a b c slow'],
  ] as const) {
    held.get(release)?.();
    await settle();
    expect([...held.keys()].join(' ')).toBe(expected);
  }
  expect(names(await sent)).toBe('feed a b after both slow quick stop feed refused');
});

test('think times are kept as declared, and typing as a distribution with its mean', () => {
  const { source } = record(
    visitsOf((v) => {
      v.think();
      v.call('a');
      for (let key = 0; key < 10; key++) v.think(v.nth % 2 ? 100 : 400);
      v.call('b');
    }),
  );
  expect(source).toContain(`await think('1s', '2.5s');`);
  const [median, p95] = /median: '(.+)s', p95: '(.+)s'/.exec(source)!.slice(1).map(Number) as [
    number,
    number,
  ];
  expect(median * Math.exp((Math.log(p95 / median) / 1.645) ** 2 / 2)).toBeCloseTo(2.5, 1);
});

test("only the app's own host is replayed, and what is left out is said", async () => {
  const { source, warnings } = record(
    visitsOf((v) => {
      v.request('GET', '/', { type: 'Document', response: '<script src="/app.js?hash=1"></script>' });
      v.request('GET', '/app.js?hash=1', { type: 'Script' });
      v.request('GET', '/font.woff2?v=0071cce71535cf7f4ad76885aaf8ed7888d83473', { type: 'Font' });
      v.request('GET', '/seen.png', { type: 'Image', cached: true });
      v.request('GET', 'http://other.test/track');
      v.request('GET', 'http://app.test//other.test/x', { hops: ['http://other.test/'] });
      v.request('POST', '/upload', { isBodyLost: true });
    }),
  );
  expect(warnings).toEqual([
    expect.stringContaining('other.test are not'),
    expect.stringContaining('POST /upload is not'),
  ]);
  expect(source).toContain(`http.page('/')`);
  const responses = { '/.//other.test/x': { headers: { location: 'http://other.test/' } } };
  expect(await loadRecording(source, { responses })()).toEqual([
    ['/'],
    ['/font.woff2?v=0071cce71535cf7f4ad76885aaf8ed7888d83473'],
    ['/.//other.test/x', { follow: false }],
  ]);
});

test('a journey with no traffic, or with too much to read, is refused', () => {
  expect(() => composeNotes(visitsOf((v) => v.think()))).toThrow('sent nothing to app.test');
  const long = visitsOf((v) => Array.from({ length: 2001 }, () => v.call('a')), undefined, 1);
  expect(() => composeNotes(long)).toThrow('a recording holds 2,000');
});
