import type { CookieJar } from 'tough-cookie';
import type { VisitTools } from '../../api/journey.ts';
import { now, sleep } from '../../core/clock.ts';
import type { Definition } from '../../api/definition.ts';
import type { ProtocolBody, ProtocolDefinition, ProtocolTools } from '../../api/protocol.ts';
import { createRandom } from '../../api/random.ts';
import type { BasicAuth } from '../basic-auth.ts';
import type { EngineSession } from '../engine.ts';
import type { Client } from '../../protocols/common/client.ts';
import { VisitClientHost } from './client-host.ts';
import { CLIENTS } from './clients.ts';
import { HttpClient } from './http.ts';
import type { Visitor } from './visitor.ts';

/** Without a pause, a user who got no socket would try again at once, for the rest of the run. */
const SHORTAGE_PAUSE_MS = 1000;
const POLL_MS = 20;

/** What the `login` of a journey left, by user. `signedIn` has an entry for each client. */
export type SavedLogins = Map<
  number,
  { cookies: CookieJar | undefined; basicAuth: BasicAuth; signedIn: unknown[] }
>;

/** One visit without a browser. */
export class ProtocolSession implements EngineSession {
  private readonly clientHost: VisitClientHost;
  /** In the order of `CLIENTS`. */
  private readonly clients: Client[];

  /** `logins` is undefined if its user makes no other visit. */
  constructor(
    private readonly visitor: Visitor,
    private readonly logins: SavedLogins | undefined,
  ) {
    this.clientHost = new VisitClientHost(visitor);
    this.clients = visitor.setup.clientFactories.map((factory) => factory.create(this.clientHost));
  }

  /** Not `async`, which would keep one more function suspended for as long as the visit lasts. */
  run(definition: Definition, tools: (part: string) => VisitTools): Promise<void> {
    const { login, body } = definition as ProtocolDefinition;
    if (login && !this.resumeLogin()) return this.logInFirst(login, body, tools);
    try {
      return Promise.resolve(body(this.toolsFor('journey', tools))) as Promise<void>;
    } catch (thrown) {
      // eslint-disable-next-line @typescript-eslint/prefer-promise-reject-errors -- whatever the journey threw
      return Promise.reject(thrown);
    }
  }

  async drain(): Promise<void> {
    const { pending } = this.clientHost;
    while (pending.count > 0) await pending.nextZero();
    for (const client of this.clients) {
      const draining = client.drain?.();
      if (draining) await draining;
    }
  }

  stay(): Promise<boolean> | undefined {
    // A journey that returns has waited for its calls already. One whose person leaves has not.
    return this.mustStay() && !this.visitor.host.isCutShort ? this.stayForCalls() : undefined;
  }

  reportValues(): undefined {
    for (const client of this.clients) client.reportValues?.();
  }

  disconnect(): void {
    this.visitor.network.disconnect();
  }

  setOffline(isOffline: boolean): undefined {
    this.visitor.network.isOffline = isOffline;
    if (isOffline) this.disconnect();
    else for (const client of this.clients) client.online?.();
  }

  /** A script cannot start over as a page does. So between two calls it gets its page again, and new connections. */
  async reload(onBegin: () => void): Promise<void> {
    const { clientHost, visitor } = this;
    if (clientHost.pending.count > 0) await clientHost.pending.nextZero();
    if (visitor.host.isOver) return;
    onBegin();
    this.disconnect();
    const { page } = clientHost;
    if (page)
      await new HttpClient(clientHost)
        .get(page.url.href, { name: page.name })
        .catch((error: Error) => visitor.host.fail(error));
  }

  close(): Promise<void> | undefined {
    if (this.clients.some(({ hasLostSignIn }) => hasLostSignIn))
      this.logins?.delete(this.visitor.host.assignment.user);
    const closing = this.clients.map((client) => client.close()).filter((promise) => promise !== undefined);
    this.clientHost.close();
    if (this.visitor.hadShortage) closing.push(sleep(SHORTAGE_PAUSE_MS));
    // A client may need the visit's HTTP connections to say that it leaves.
    if (closing.length > 0) return Promise.all(closing).then(() => this.visitor.close());
    this.visitor.close();
    return undefined;
  }

  private mustStay(): boolean {
    return this.clientHost.pending.count > 0 || now() < this.clientHost.lingerUntil;
  }

  private async stayForCalls(): Promise<boolean> {
    while (this.mustStay() && !this.visitor.host.isStopped) await sleep(POLL_MS);
    return this.clientHost.pending.count === 0;
  }

  private async logInFirst(
    login: ProtocolBody,
    body: ProtocolBody,
    tools: (part: string) => VisitTools,
  ): Promise<void> {
    await login(this.toolsFor('login', tools));
    await this.drain();
    this.keepLogin();
    await body(this.toolsFor('journey', tools));
  }

  private toolsFor(part: string, tools: (part: string) => VisitTools): ProtocolTools {
    const { host } = this.visitor;
    let random: VisitTools['random'] | undefined;
    const leave = async (probability = 1): Promise<void> => {
      random ??= createRandom(host.stream(`${part} person`));
      if (random.chance(probability)) await host.abandon();
    };
    const person: ProtocolTools['person'] = {
      leave,
      waitForOthers: (wait, options) => host.multiplayer.waitForOthers(wait, options),
    };
    const own: Record<string, unknown> = { http: new HttpClient(this.clientHost), person };
    for (const [index, { tool }] of CLIENTS.entries()) own[tool] = this.clients[index];
    return Object.assign(tools(part), own) as unknown as ProtocolTools;
  }

  private resumeLogin(): boolean {
    const kept = this.logins?.get(this.visitor.host.assignment.user);
    if (!kept) return false;
    this.visitor.cookies = kept.cookies?.cloneSync();
    this.visitor.basicAuth = kept.basicAuth;
    for (const [index, client] of this.clients.entries()) client.signedIn = kept.signedIn[index];
    return true;
  }

  private keepLogin(): void {
    const { host, cookies, basicAuth } = this.visitor;
    const signedIn = this.clients.map((client) => client.signedIn);
    this.logins?.set(host.assignment.user, { cookies: cookies?.cloneSync(), basicAuth, signedIn });
  }
}
