// One light user: its Lightpanda with a page, and the parts that hear that page's events.
import { withoutUrlCredentials } from '../../core/url-credentials.ts';
import { valueWithin } from '../../core/clock.ts';
import type { Meter } from '../../core/meter.ts';
import type { Plan } from '../../core/plan.ts';
import type { CdpEvent, CdpTarget } from '../pages/cdp-events.ts';
import { PageClock } from '../pages/page-clock.ts';
import { PASSWORD_BINDING } from '../pages/passwords.ts';
import { errorTextOf } from '../traffic/console.ts';
import { OwnHosts } from '../traffic/own-hosts.ts';
import type { CdpSource } from '../traffic/traffic.ts';
import { CdpConnection } from './cdp.ts';
import { cookieHeaderFor, keepCookies } from './cookies.ts';
import { LightDriver } from './driver.ts';
import { Frames } from './frames.ts';
import { PendingInputs } from './inputs.ts';
import { Interception, type PausedRequest } from './interception.ts';
import { KeepaliveSender } from './keepalive.ts';
import type { Tab } from './methods.ts';
import { missingApiIn } from './missing-apis.ts';
import { RequestEvents } from './network.ts';
import type { LightOptions } from './options.ts';
import { setUpPage } from './page-setup.ts';
import { TAP_BINDING, type TapReport } from './page/protocol.ts';
import type { Lightpanda } from './process.ts';
import { RequestPolicy } from './request-policy.ts';
import { callAgent, hasAgent, worldOf } from './runtime.ts';
import type { SocketRelay } from './socket-relay.ts';
import { TapEvents } from './tap-events.ts';
import { Unsupported } from './unsupported.ts';

const CLOSE_MS = 2000;
export const DIED =
  "A light user's engine died, and any visit in it was interrupted. Is the machine out of memory?";

export interface UserSetup {
  /** With the URL of the build that the visit goes to. */
  plan: Plan;
  options: LightOptions;
  pageScript: string;
  relay: SocketRelay;
  meter: Meter;
  /** The engine has broken, or lacks something that the visit needs. */
  lose(message: string): void;
}

export class LightUser implements CdpSource {
  listener: CdpSource['listener'];
  readonly clock: PageClock;
  readonly ownHosts: OwnHosts;
  readonly policy: RequestPolicy;
  readonly driver: LightDriver;
  /** A web API that the page has failed for want of. It may be why the visit then fails. */
  missingApi: string | undefined;
  readonly tab: Tab;
  private readonly target: CdpTarget;
  private readonly interception: Interception;
  private readonly requests: RequestEvents;
  private readonly keepalive: KeepaliveSender;
  private readonly taps: TapEvents;
  private readonly admission: ReturnType<SocketRelay['admit']>;

  private constructor(
    private readonly setup: UserSetup,
    private readonly lightpanda: Lightpanda,
    private readonly cdp: CdpConnection,
    mainFrameId: string,
  ) {
    const { plan, options, meter } = setup;
    const frames = new Frames(mainFrameId);
    const unsupported = ({ message }: Unsupported): void => setup.lose(message);
    const reports = { unsupported, event: (event: CdpEvent): void => this.passOn(event) };
    const worlds = (): ReturnType<typeof worldOf>[] =>
      frames.all.filter(hasAgent).map((frame) => worldOf(cdp, frame));
    this.clock = new PageClock(meter, worlds);
    this.tab = { cdp, frames, clock: this.clock, inputs: new PendingInputs() };
    this.target = { page: frames, send: (method, params) => cdp.send(method, params) };
    this.ownHosts = new OwnHosts(plan);
    this.policy = new RequestPolicy(plan, options);
    this.interception = new Interception(this.tab, this.policy);
    this.requests = new RequestEvents(this.tab, this.ownHosts, reports);
    this.keepalive = new KeepaliveSender(cdp, this.policy, options, lightpanda.proxyPort);
    this.taps = new TapEvents(this.tab, this.requests, this.keepalive, reports);
    this.admission = setup.relay.admit({
      checksCertificate: !options.use.ignoreHTTPSErrors,
      headersFor: (url) => this.handshakeHeaders(url),
      // It fails only if the visit is over.
      keepCookies: ({ href }, lines) => keepCookies(cdp, href, lines).catch(() => undefined),
      refused: (url, reason) => this.taps.refusals.set(url, reason),
    });
    this.driver = new LightDriver(this.tab, {
      baseURL: withoutUrlCredentials(plan.url),
      viewport: options.viewport,
      unsupported,
    });
    cdp.onEvent = (method, params) => this.hear({ method, params } as CdpEvent);
  }

  static async open(setup: UserSetup, lightpanda: Lightpanda): Promise<LightUser> {
    // A connection has cookies, storage, sockets and a JavaScript heap of its own.
    const cdp = await CdpConnection.open(lightpanda.socketPath, () => setup.lose(DIED));
    const { targetId } = await cdp.send<{ targetId: string }>('Target.createTarget', { url: 'about:blank' });
    const { sessionId } = await cdp.send<{ sessionId: string }>('Target.attachToTarget', {
      targetId,
      flatten: true,
    });
    cdp.sessionId = sessionId;
    lightpanda.sockets = 0;
    const user = new LightUser(setup, lightpanda, cdp, targetId);
    await user.prepare();
    return user;
  }

  /** A worker's WebSockets are known to Lightpanda, but not to the taps. */
  get hasUnseenSockets(): boolean {
    return this.lightpanda.sockets > this.taps.sockets;
  }

  /** The name of an event that the page may be waiting for, and that will never come. The page's own thread answers. */
  async unfiredEvent(): Promise<string | undefined> {
    const asking = this.tab.frames.all
      .filter(hasAgent)
      .map((frame) => callAgent(this.cdp, frame, 'unfired', null).catch(() => null));
    return (await Promise.all(asking)).find((event) => event !== null) ?? undefined;
  }

  /** The same, for a document that has been left. */
  get unfiredEarlier(): string | undefined {
    return this.taps.unfired;
  }

  caughtUp(): Promise<unknown> {
    return this.requests.caughtUp();
  }

  /** Resolves to whether its process may serve another visit. */
  async close(): Promise<boolean> {
    const { cdp, tab, driver, requests } = this;
    cdp.onEvent = undefined;
    this.admission.leave();
    this.keepalive.close();
    tab.frames.close();
    driver.pages.close();
    const closing = cdp.send('Target.closeTarget', { targetId: tab.frames.main.id }).catch(() => undefined);
    const hasClosed = (await valueWithin(CLOSE_MS, closing)) !== undefined;
    cdp.close();
    // A process remembers the answers to CORS preflights, which a new visitor would ask for again.
    return hasClosed && !requests.hasCrossedOrigins;
  }

  private async prepare(): Promise<void> {
    const { plan, options, relay, pageScript } = this.setup;
    const { viewport, runsWorkers } = options;
    const directOrigins = this.policy.addsHeaders ? [] : [...relay.plainOrigins];
    const taps = { relayUrl: this.admission.url, directOrigins, runsWorkers };
    const reportsPasswords = plan.sendsAllNotes || plan.evidence.values;
    await Promise.all([
      setUpPage(this.cdp, { viewport, pageScript, taps, reportsPasswords }),
      this.interception.start(),
    ]);
  }

  private async handshakeHeaders({ href }: URL): Promise<Record<string, string> | undefined> {
    const decision = await this.policy.decide(undefined, { url: href, method: 'GET', headers: {} });
    if (decision.kind !== 'send') return undefined;
    return { ...this.policy.plainHeaders, ...decision.secrets, ...(await cookieHeaderFor(this.cdp, href)) };
  }

  private hear(event: CdpEvent): void {
    const { method, params } = event;
    this.tab.frames.event(method, params);
    // libcurl says only that its proxy refused.
    if (method === 'Network.loadingFailed' && params.errorText === 'Proxy')
      params.errorText = `net::${this.lightpanda.proxyPort?.failureOf(this.requests.urlOf(params.requestId))}`;
    if (method.startsWith('Network.')) this.requests.event(event);
    else if (method === 'Fetch.requestPaused')
      this.interception.release(params as PausedRequest).catch(() => undefined);
    else if (method === 'Runtime.bindingCalled' && params.name === TAP_BINDING)
      this.taps.report(params.executionContextId, JSON.parse(params.payload) as TapReport);
    else if (method === 'Runtime.bindingCalled' && params.name === PASSWORD_BINDING)
      this.setup.meter.note({ kind: 'password', text: params.payload });
    else if (method === 'Page.frameNavigated' && params.frame.id !== this.tab.frames.main.id)
      // To the observers a pop-up is one more frame. A top frame's navigation would end the page's requests.
      this.passOn({ method, params: { frame: { parentId: this.tab.frames.main.id, ...params.frame } } });
    // Lightpanda answers a dialog at once, and never says that it has closed.
    else if (method !== 'Page.javascriptDialogOpening' && !this.isEnginesError(event)) this.passOn(event);
  }

  private passOn(event: CdpEvent): void {
    this.listener?.(this.target, event);
    this.driver.event(event);
  }

  /** An error for want of an API that browsers have is not the app's. One that stops the app's own code ends the visit. */
  private isEnginesError(event: CdpEvent): boolean {
    const text = errorTextOf(event);
    const missing = text === undefined ? undefined : missingApiIn(text);
    this.missingApi ??= missing;
    if (text === undefined || event.method !== 'Runtime.exceptionThrown') return missing !== undefined;
    const script = URL.parse(event.params.exceptionDetails.url ?? '');
    if (missing === undefined) this.driver.pages.pageError(text);
    else if (!script || this.ownHosts.has(script))
      this.setup.lose(new Unsupported(`give a page "${missing}"`).message);
    return missing !== undefined;
  }
}
