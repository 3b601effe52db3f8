// Visits made up note by note, and a stand-in that runs the journey which the recorder writes from them.
import { createHash, randomInt } from 'node:crypto';
import { createRequire } from 'node:module';
import ts from 'typescript';
import { toEjson } from '../../runner/protocols/ddp/ejson.ts';
import { derivedId, randomId, randomSeed } from '../../runner/protocols/ddp/ids.ts';
import { createRandom } from '../../runner/api/random.ts';
import type { Draw, RecordedExchange, Note } from '../../runner/core/notes.ts';
import { captureVisits } from '../../runner/recording/capture-visit.ts';
import { compose, type ComposeOptions } from '../../runner/recording/compose.ts';
import { seededStream } from '../../runner/schedule/seeds.ts';

const APP = new URL('http://app.test/');
export const digestOf = (password: string) => ({
  digest: createHash('sha256').update(password).digest('hex'),
  algorithm: 'sha-256',
});

/** Each thing that it does takes 10 ms. */
export class Visitor {
  readonly notes: Note[] = [];
  private ids = 0;
  private at = Date.now() + randomInt(5000);
  private outcome = 'passed';

  constructor(
    /** From 0. */
    readonly nth: number,
    readonly row: Record<string, string> = {},
  ) {
    this.notes.push({ kind: 'begin', at: this.at, scenario: 'test', row });
  }

  get id(): number {
    return this.nth + 11;
  }

  now(): number {
    return (this.at += 10);
  }

  message(direction: 'sent' | 'received', message: object): void {
    if (this.ids === 0 && (this.ids = 1)) this.message('sent', { msg: 'connect' });
    const url = 'ws://app.test/websocket';
    this.notes.push({
      kind: 'message',
      protocol: 'ddp',
      direction,
      at: this.now(),
      text: JSON.stringify(message),
      url,
    });
  }

  /** Returns the way to answer it. */
  send(method: string, params: unknown[] = [], extra = {}): (answer?: object) => void {
    const id = randomId();
    this.message('sent', { msg: 'method', id, method, params, ...extra });
    return (answer = {}) => {
      this.message('received', { msg: 'result', id, ...answer });
      this.message('received', { msg: 'updated', methods: [id] });
    };
  }

  call(method: string, params: unknown[] = [], result?: unknown): void {
    this.send(method, params)({ result });
  }

  subscribe(name: string, params: unknown[], collection = name, documents: any[] = []): () => void {
    const id = randomId();
    this.message('sent', { msg: 'sub', id, name, params });
    for (const { _id, ...fields } of documents)
      this.message('received', { msg: 'added', collection, id: _id, fields });
    this.message('received', { msg: 'ready', subs: [id] });
    return () => this.message('sent', { msg: 'unsub', id });
  }

  request(method: string, path: string, rest: Partial<RecordedExchange> = {}): void {
    const usual = { type: 'Fetch', headers: {}, hops: [], status: 200, cached: false, isBodyLost: false };
    const url = new URL(path, APP).href;
    const exchange = { ...usual, method, url, from: this.now(), to: this.now(), ...rest };
    this.notes.push({ kind: 'exchange', exchange });
  }

  step(name: string, body: () => void): void {
    const from = this.now();
    body();
    this.notes.push({ kind: 'step', name, from, to: this.now(), failed: false, response: 0 });
  }

  think(ms?: number): void {
    const pause = ms === undefined ? ({ kind: 'uniform', minMs: 1000, maxMs: 2500 } as const) : undefined;
    this.notes.push({ kind: 'think', from: this.now(), to: (this.at += 100), pause, askedMs: ms ?? 100 });
  }

  draw<Value>(call: Draw['call'], given: unknown[], value: Value, line = 1): Value {
    this.notes.push({ kind: 'draw', at: this.now(), location: `test.ts:${line}`, call, given, value });
    return value;
  }

  leave(): void {
    this.outcome = 'abandoned';
  }

  end(): Note[] {
    const record: any = { id: this.id, user: this.nth + 1, outcome: this.outcome };
    return [...this.notes, { kind: 'end', at: this.now(), record }];
  }
}

export function composeNotes(visits: Note[][], setting: Partial<ComposeOptions> = {}, app = APP) {
  const captures = captureVisits(visits, app, 1);
  return compose(captures, { name: 'test', app, env: {}, secrets: [], warnings: [], ...setting });
}

export function visitsOf(
  act: (visitor: Visitor) => void,
  rowOf = (() => ({})) as (nth: number) => Record<string, string>,
  count = 8,
): Note[][] {
  return Array.from({ length: count }, (_, nth) => {
    const visitor = new Visitor(nth, rowOf(nth));
    act(visitor);
    return visitor.end();
  });
}

interface Stage {
  env?: Record<string, string>;
  data?: Record<string, string>;
  /** What each method or URL answers, given its parameters. */
  answers?: Record<string, (...params: any[]) => unknown>;
  /** The other fields of each URL's response. */
  responses?: Record<string, object>;
  documents?: Record<string, any[]>;
}

/** The body and the options of a written journey. */
export function loadSource(source: string, env = {}) {
  const { outputText } = ts.transpileModule(source, {
    compilerOptions: { module: ts.ModuleKind.CommonJS, target: ts.ScriptTarget.ES2023 },
  });
  const exports: any = {};
  const define = (_: string, body: unknown, options: object) => ({ body, ...options });
  const busload = { ddpJourney: define, protocolJourney: define };
  const require = (name: string) => (name === 'busload' ? busload : createRequire(import.meta.url)(name));
  new Function('exports', 'require', 'process', outputText)(exports, require, { env });
  return exports.default;
}

/** Returns a function that makes one visit, and gives what it sent as `[name, ...params]`. */
export function loadRecording(
  source: string,
  { env = {}, data = {}, answers = {}, responses = {}, documents = {} }: Stage = {},
) {
  const journey = loadSource(source, env);

  return async (id = 1): Promise<any[][]> => {
    const sent: any[][] = [];
    const call = async (name: string, ...params: unknown[]) => {
      sent.push([name, ...(toEjson(params) as unknown[])]);
      return answers[name]?.(...params);
    };
    const request = async (url: string, ...options: unknown[]) => {
      const body = await call(url, ...options);
      return {
        url: new URL(url, APP).href,
        headers: {},
        json: () => body,
        text: () => body,
        ...responses[url],
      };
    };
    const find = (name: string, selector = {}) =>
      (documents[name] ?? []).filter((one) =>
        Object.entries(selector).every(([key, value]) => one[key] === value),
      );
    const left = new Error('left');
    const tools = {
      data,
      visit: { id, user: 1 },
      random: createRandom(seededStream('test', id)),
      step: (_: string, body: () => unknown) => body(),
      think: async () => undefined,
      person: { leave: () => Promise.reject(left) },
      http: {
        get: request,
        post: request,
        page: request,
        assets: (urls: string[]) => urls.map((url) => call(url)),
      },
      ddp: {
        call,
        apply: (name: string, params: unknown[], { seed }: any) => call(name, ...params, seed.value),
        subscribe: (name: string, ...params: unknown[]) => {
          const handle = { stop: () => sent.push([`stop ${name}`]) };
          return Object.assign(
            call(name, ...params).then(() => handle),
            handle,
          );
        },
        collection: (name: string) => ({
          find: () => find(name),
          waitFor: async (by?: object) => find(name, by)[0],
        }),
        seed: (value = randomSeed()) => ({
          value,
          id: (name: string, nth = 0) => derivedId(value, name, nth),
        }),
        login: (given: object) => call('login', given),
        createUser: (given: object) => call('createUser', given),
        logout: () => call('logout'),
        connect: async () => undefined,
        disconnect: () => call('disconnect'),
        digest: digestOf,
        id: randomId,
      },
    };
    if (id === 1) await journey.login?.(tools);
    await journey.body(tools).catch((error: unknown) => {
      if (error !== left) throw error;
    });
    return sent;
  };
}
