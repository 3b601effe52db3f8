import { hash } from 'node:crypto';
import { toEjson } from '../ejson.ts';
import { derivedId, randomId, randomSeed } from '../ids.ts';
import type {
  CallOptions,
  Collection,
  Credentials,
  Ddp,
  Login,
  NewUser,
  Seed,
  Subscription,
} from '../../../api/ddp.ts';
import { haltJourney } from '../../../api/scope.ts';
import { formatDuration } from '../../../core/format.ts';
import { checkOptions, rethrowInJourney, timeoutOf } from '../../common/client-helpers.ts';
import type { Client, ClientHost } from '../../common/client.ts';
import { DocumentStore } from './documents.ts';
import type { ServerLocator } from './server.ts';
import { DdpSession, type SessionOwner } from './session.ts';

const CALL_OPTIONS: (keyof CallOptions)[] = ['seed', 'timeout', 'until'];
const MAX_ID_LENGTH = 1000;

function checkName(call: string, name: unknown): void {
  if (typeof name !== 'string' || name === '') throw new TypeError(`ddp.${call}() takes a name first`);
}

/** The `ddp` of one visit. Once the visit is over its calls never settle, which stops the journey's code. */
export class DdpClient implements Ddp, Client, SessionOwner {
  hasLostSignIn = false;
  private session: DdpSession | undefined;
  private documents: DocumentStore | undefined;

  constructor(
    readonly host: ClientHost,
    readonly locator: ServerLocator,
    public signedIn: Login | undefined,
  ) {}

  get userId(): string | null {
    return this.signedIn?.id ?? null;
  }

  call<Result>(method: string, ...params: unknown[]): Promise<Result> {
    checkName('call', method);
    return this.apply(method, params);
  }

  apply<Result>(method: string, params: unknown[], options: CallOptions = {}): Promise<Result> {
    const { host } = this;
    if (host.isOver) return haltJourney();
    checkName('apply', method);
    checkOptions('ddp.apply()', options, CALL_OPTIONS);
    const { seed, timeout, until = 'updated' } = options;
    if (!Array.isArray(params) || (until !== 'updated' && until !== 'result') || (seed && !seed.value)) {
      throw new TypeError(
        "ddp.apply() is used as: ddp.apply('name', [param], { seed: ddp.seed(), until: 'result' })",
      );
    }
    const timeoutMs = timeoutOf(timeout, host.settings.timeoutMs);
    const call = this.openSession().method(
      method,
      toEjson(params),
      seed?.value,
      timeoutMs,
      until === 'result',
    );
    return call.promise as Promise<Result>;
  }

  subscribe(name: string, ...params: unknown[]): Promise<Subscription> & Subscription {
    if (this.host.isOver) return Object.assign(haltJourney(), { stop() {} });
    checkName('subscribe', name);
    const session = this.openSession();
    const call = session.subscribe(name, toEjson(params));
    const subscription = { stop: () => session.unsubscribe(call) };
    call.result = subscription;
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
    const { token, password, username, email, id, code } = { ...credentials } as Record<
      string,
      string | undefined
    >;
    if (typeof token === 'string') return await this.signIn('login', { resume: token });
    if (typeof password !== 'string' || (username ?? email ?? id) === undefined) {
      throw new TypeError('ddp.login() takes { username, password }, { email, password } or { token }');
    }
    if (code !== undefined) {
      if (typeof code !== 'string' || code === '')
        throw new TypeError(`ddp.login(): "code" must be the second factor's current code, as text`);
      this.host.meter.note({ kind: 'password', text: code });
    }
    return await this.signIn('login', {
      user: { username, email, id },
      password: this.digest(password),
      code,
    });
  }

  async createUser(user: NewUser): Promise<Login> {
    return await this.signIn('createUser', { ...user, password: this.digest(user?.password) });
  }

  async logout(): Promise<void> {
    this.hasLostSignIn = true;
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
    const { host } = this;
    if (host.isOver) return haltJourney();
    const session = this.openSession();
    return new Promise<void>((resolve, reject) => {
      const done = (error?: Error): void => {
        clearTimeout(timer);
        if (host.isOver) return;
        const isReplaced = this.session !== undefined && this.session !== session;
        if (error) reject(error);
        else if (!isReplaced) resolve();
      };
      const expire = (): void => {
        if (this.session === session)
          done(new Error(`DDP did not connect within ${formatDuration(host.settings.timeoutMs)}`));
      };
      const timer = setTimeout(expire, host.settings.timeoutMs).unref();
      session.whenConnected(done);
    }).catch(rethrowInJourney);
  }

  async disconnect(): Promise<void> {
    this.signedIn = undefined;
    // Not awaited: a page that closes does not wait for the server either.
    void this.close();
    if (this.host.isOver) await haltJourney();
  }

  /** If the connection was lost, waits for the reconnect, so that a visit cannot pass while disconnected. */
  drain(): Promise<void> | undefined {
    return this.session?.isLost ? this.connect() : undefined;
  }

  online(): void {
    this.session?.online();
  }

  store(): DocumentStore {
    this.documents ??= new DocumentStore(this.host);
    return this.documents;
  }

  reportValues(): void {
    if (this.documents) this.host.meter.value('app', this.documents.text());
  }

  forgetSession(): void {
    this.session = undefined;
  }

  close(): Promise<void> | undefined {
    const { session } = this;
    this.forgetSession();
    this.documents?.each('clear');
    return session?.close();
  }

  /** The current session, which is begun if there is none. */
  private openSession(): DdpSession {
    if (this.session) return this.session;
    const { root } = this.locator.defaultServer;
    if (!this.host.mayReach(root)) throw new Error(`${root.hostname} is blocked by "hosts"`);
    this.session = new DdpSession(this);
    return this.session;
  }

  private async signIn(method: string, request: object): Promise<Login> {
    const login = await this.call<Login | undefined>(method, request);
    if (typeof login?.token !== 'string') throw new Error(`Method "${method}" returned no token`);
    this.signedIn = login;
    return login;
  }
}
