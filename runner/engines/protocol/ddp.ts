import { hash } from 'node:crypto';
import { toEjson } from '../../protocols/ddp/ejson.ts';
import { derivedId, randomId, randomSeed } from '../../protocols/ddp/ids.ts';
import type {
  CallOptions,
  Collection,
  Credentials,
  Ddp,
  Login,
  NewUser,
  Seed,
  Subscription,
} from '../../api/ddp.ts';
import { never } from '../../api/scope.ts';
import { formatDuration } from '../../core/format.ts';
import { Conversation, type Client } from './conversation.ts';
import { Store } from './documents.ts';
import type { Requests } from './requests.ts';
import type { Visitor } from './visitor.ts';
import { checkOptions, rethrowInJourney, timeoutOf, type Outstanding } from './waits.ts';

const CALL_OPTIONS: (keyof CallOptions)[] = ['seed', 'timeout', 'until'];
const MAX_ID_LENGTH = 1000;

function checkName(call: string, name: unknown): void {
  if (typeof name !== 'string' || name === '') throw new TypeError(`ddp.${call}() takes a name first`);
}

/** The `ddp` of one visit. */
export class DdpClient implements Ddp, Client {
  signedIn: Login | undefined;
  /** A token that it had is no longer good. */
  hasLostToken = false;
  private conversation: Conversation | undefined;
  private documents: Store | undefined;

  constructor(
    readonly visitor: Visitor,
    readonly requests: Requests,
    readonly outstanding: Outstanding,
  ) {
    this.signedIn = visitor.setup.stored?.signedIn;
  }

  get isLost(): boolean {
    return this.conversation?.isLost === true;
  }

  get userId(): string | null {
    return this.signedIn?.id ?? null;
  }

  call<Result>(method: string, ...params: unknown[]): Promise<Result> {
    checkName('call', method);
    return this.apply(method, params);
  }

  apply<Result>(method: string, params: unknown[], options: CallOptions = {}): Promise<Result> {
    const { host, setup } = this.visitor;
    if (host.isOver) return never();
    checkName('apply', method);
    checkOptions('ddp.apply()', options, CALL_OPTIONS);
    const { seed, timeout, until = 'updated' } = options;
    if (!Array.isArray(params) || (until !== 'updated' && until !== 'result') || (seed && !seed.value)) {
      throw new TypeError(
        "ddp.apply() is used as: ddp.apply('name', [param], { seed: ddp.seed(), until: 'result' })",
      );
    }
    const timeoutMs = timeoutOf(timeout, setup.timeoutMs);
    const call = this.talk().method(method, toEjson(params), seed?.value, timeoutMs, until === 'result');
    return call.promise as Promise<Result>;
  }

  subscribe(name: string, ...params: unknown[]): Promise<Subscription> & Subscription {
    if (this.visitor.host.isOver) return Object.assign(never(), { stop() {} });
    checkName('subscribe', name);
    const conversation = this.talk();
    const call = conversation.subscribe(name, toEjson(params));
    const subscription = (call.result = { stop: () => conversation.unsubscribe(call) });
    return Object.assign(call.promise as Promise<Subscription>, subscription);
  }

  collection<Doc>(name: string): Collection<Doc> {
    checkName('collection', name);
    const documents = this.store().get(name);
    if (documents) return documents as unknown as Collection<Doc>;
    throw new TypeError(
      `The documents of "${name}" are not kept; add it to the journey's "documents" option`,
    );
  }

  async login(credentials: Credentials): Promise<Login> {
    const { token, password, username, email, id } = { ...credentials } as Record<string, string | undefined>;
    if (typeof token === 'string') return await this.signIn('login', { resume: token });
    if (typeof password !== 'string' || (username ?? email ?? id) === undefined) {
      throw new TypeError('ddp.login() takes { username, password }, { email, password } or { token }');
    }
    return await this.signIn('login', { user: { username, email, id }, password: this.digest(password) });
  }

  async createUser(user: NewUser): Promise<Login> {
    return await this.signIn('createUser', { ...user, password: this.digest(user?.password) });
  }

  async logout(): Promise<void> {
    this.hasLostToken = true;
    await this.call('logout');
    this.signedIn = undefined;
  }

  digest(password: string): ReturnType<Ddp['digest']> {
    if (typeof password !== 'string') throw new TypeError(`A password must be text, not ${typeof password}`);
    return { digest: hash('sha256', password), algorithm: 'sha-256' };
  }

  id(length?: number): string {
    if (length === undefined || (length >= 1 && length <= MAX_ID_LENGTH)) return randomId(length);
    throw new RangeError(`ddp.id(${length}): give a length from 1 to ${MAX_ID_LENGTH}`);
  }

  seed(): Seed {
    const value = randomSeed();
    return { value, id: (collection, nth) => derivedId(value, collection, nth) };
  }

  connect(): Promise<void> {
    const { host, setup } = this.visitor;
    if (host.isOver) return never();
    const conversation = this.talk();
    return new Promise<void>((resolve, reject) => {
      const done = (error?: Error): void => {
        clearTimeout(timer);
        if (error && !host.isOver) reject(error);
        else if (!host.isOver && (this.conversation ?? conversation) === conversation) resolve();
      };
      const expire = (): void => {
        if (this.conversation === conversation)
          done(new Error(`DDP did not connect within ${formatDuration(setup.timeoutMs)}`));
      };
      const timer = setTimeout(expire, setup.timeoutMs).unref();
      conversation.whenConnected(done);
    }).catch(rethrowInJourney);
  }

  async disconnect(): Promise<void> {
    this.signedIn = undefined;
    // Not awaited: a page that closes does not wait for the server either.
    void this.close();
    if (this.visitor.host.isOver) await never();
  }

  store(): Store {
    return (this.documents ??= new Store(this.visitor));
  }

  tellValues(): void {
    if (this.documents) this.visitor.host.meter.value('app', this.documents.text());
  }

  forget(): void {
    this.conversation = undefined;
  }

  close(): Promise<void> | undefined {
    const { conversation } = this;
    this.forget();
    this.documents?.each('clear');
    return conversation?.close();
  }

  private talk(): Conversation {
    const server = this.visitor.setup.server.likely;
    if (this.conversation) return this.conversation;
    if (!this.visitor.mayReach(server)) throw new Error(`${server.hostname} is blocked by "hosts"`);
    return (this.conversation = new Conversation(this));
  }

  private async signIn(method: string, request: object): Promise<Login> {
    const login = await this.call<Login | undefined>(method, request);
    if (typeof login?.token !== 'string') throw new Error(`Method "${method}" returned no token`);
    return (this.signedIn = login);
  }
}
