import type { CookieJar } from 'tough-cookie';
import type { VisitTools } from '../../api/journey.ts';
import { sleep } from '../../core/clock.ts';
import type { Login } from '../../api/ddp.ts';
import type { Definition } from '../../api/definition.ts';
import type { ProtocolBody, ProtocolDefinition, ProtocolTools } from '../../api/protocol.ts';
import { createRandom } from '../../api/random.ts';
import type { Session } from '../engine.ts';
import { DdpClient } from './ddp.ts';
import { HttpClient } from './http.ts';
import { Requests } from './requests.ts';
import type { Visitor } from './visitor.ts';
import { Outstanding } from './waits.ts';

/** Or a user who got no socket would try again at once, for the rest of the run. */
const SHORTAGE_PAUSE_MS = 1000;
const LOOK_MS = 20;

/** What the `login` of a journey left, by user. */
export type Logins = Map<number, { cookies: CookieJar | undefined; signedIn: Login | undefined }>;

/** One visit without a browser. */
export class ProtocolSession implements Session {
  private readonly outstanding = new Outstanding();
  private readonly requests: Requests;
  private readonly ddp: DdpClient;

  /** Without `logins`, its user makes no other visit. */
  constructor(
    private readonly visitor: Visitor,
    private readonly logins: Logins | undefined,
  ) {
    this.requests = new Requests(visitor);
    this.ddp = new DdpClient(visitor, this.requests, this.outstanding);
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
    while (this.outstanding.count > 0) await this.outstanding.none();
    // Its subscriptions have had no data since the loss.
    if (this.ddp.isLost) await this.ddp.connect();
  }

  stay(): Promise<boolean> | undefined {
    // A journey that returns has waited for its calls already. One whose person leaves has not.
    return this.outstanding.count > 0 && !this.visitor.host.isCutShort ? this.stayForCalls() : undefined;
  }

  tellValues(): undefined {
    this.ddp.tellValues();
  }

  close(): Promise<void> | undefined {
    if (this.ddp.hasLostToken) this.logins?.delete(this.visitor.host.assignment.user);
    const goodbye = this.ddp.close();
    this.requests.close();
    this.visitor.close();
    return this.visitor.hasRunOut ? sleep(SHORTAGE_PAUSE_MS) : goodbye;
  }

  private async stayForCalls(): Promise<boolean> {
    while (this.outstanding.count > 0 && !this.visitor.host.isStopped) await sleep(LOOK_MS);
    return this.outstanding.count === 0;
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
      if ((random ??= createRandom(host.stream(`${part} person`))).chance(probability)) await host.abandon();
    };
    const http = new HttpClient(this.visitor, this.requests, this.outstanding);
    return Object.assign(tools(part), { ddp: this.ddp, http, person: { leave } });
  }

  private resumeLogin(): boolean {
    const kept = this.logins?.get(this.visitor.host.assignment.user);
    if (!kept) return false;
    this.visitor.cookies = kept.cookies?.cloneSync();
    this.ddp.signedIn = kept.signedIn;
    return true;
  }

  private keepLogin(): void {
    const { host, cookies } = this.visitor;
    this.logins?.set(host.assignment.user, { cookies: cookies?.cloneSync(), signedIn: this.ddp.signedIn });
  }
}
