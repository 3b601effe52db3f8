import type { Definition } from '../../api/definition.ts';
import type { JourneyDefinition, VisitTools } from '../../api/journey.ts';
import { scopes } from '../../api/scope.ts';
import { sleep, valueWithin } from '../../core/clock.ts';
import type { Plan } from '../../core/plan.ts';
import type { Activity } from '../../core/response.ts';
import type { EngineSession, VisitHost } from '../engine.ts';
import { getsNoAnswer, HUNG_SECONDS } from '../pages/hangs.ts';
import { runJourney, type LoginState } from '../pages/journey.ts';
import type { StorageState } from '../pages/session-storage.ts';
import type { NetworkContext } from '../traffic/network-context.ts';
import { stayForDebounce, Traffic } from '../traffic/traffic.ts';
import type { ProxyPort } from '../network/proxy.ts';
import { Deadline } from './deadline.ts';
import { announceOffline } from './runtime.ts';
import { restoreState } from './storage.ts';
import { Unsupported } from './unsupported.ts';
import type { LightUser } from './user.ts';

/** How long the calls that a journey did not await get to fail, once their page has closed. */
const UNAWAITED_MS = 2000;
const POLL_MS = 10;
const HUNG = `A light user's page hung for ${HUNG_SECONDS} s, so its visit was interrupted. Does a script of the app's never end, or is the machine overloaded?`;

/** What the engine provides to one visit. */
export interface LightResources extends LoginState, Pick<NetworkContext, 'longPolls' | 'learnt'> {
  user: LightUser;
  network: ProxyPort | undefined;
  /** The cookies and storage that the visit begins with. */
  storageState: Partial<StorageState> | undefined;
  /** Interrupts the visit, and makes the run invalid. */
  lose(message: string): void;
  isLost(): boolean;
  /** Repeats of a message are dropped. */
  warn(message: string): void;
  /** Gives the user's process back when the visit is over. */
  release(): Promise<void>;
}

/** One visit of a light user, and all that is measured in it. */
export class LightSession implements EngineSession {
  private readonly traffic: Traffic;
  private isClosed = false;

  constructor(
    private readonly host: VisitHost,
    private readonly plan: Plan,
    private readonly resources: LightResources,
  ) {
    const { user, longPolls, learnt } = resources;
    const { clock, ownHosts } = user;
    const context = {
      meter: host.meter,
      plan,
      ownHosts,
      longPolls,
      learnt,
      lastInputAt: (): number => clock.lastInputAt,
    };
    this.traffic = new Traffic(user, context, clock);
  }

  async run(definition: Definition, toolsFor: (part: string) => VisitTools): Promise<void> {
    const { host, plan, resources } = this;
    const { user, storageState } = resources;
    const { page } = user.driver;
    page.context().setDefaultTimeout(plan.waitTimeoutMs);
    if (storageState) await scopes.run(undefined, () => restoreState(page, storageState));
    const visit = { ...resources, host, page, standIns: user.policy, waitTimeoutMs: plan.waitTimeoutMs };
    await runJourney(definition as JourneyDefinition, toolsFor, visit);
  }

  settle(activities: Activity[]): Promise<void> {
    const { clock } = this.resources.user;
    clock.reloads.stepEnded(activities);
    return clock.settle(activities);
  }

  watchThink(ms: number): void {
    this.resources.user.clock.watchThink(ms);
  }

  async reportValues(): Promise<void> {
    await this.traffic.bodies.reportValues();
  }

  async stay(): Promise<boolean> {
    const { host, resources, traffic } = this;
    const mustLeave = (): boolean => host.isStopped || resources.isLost();
    await stayForDebounce(resources.user.clock, () => [traffic], mustLeave);
    const hasEnded = await traffic.stay(mustLeave);
    if (resources.user.hasUnseenSockets)
      resources.lose(new Unsupported("see the calls on a web worker's WebSocket").message);
    // An engine that has hung reads no answer, so its open calls say nothing of the app.
    const unfired = (await this.examine()) ?? resources.user.unfiredEarlier;
    if (unfired !== undefined)
      resources.warn(
        `The page may wait for "${unfired}" events, which light users never get. What it would do then was left out.`,
      );
    return hasEnded && !resources.isLost();
  }

  async isBroken(): Promise<boolean> {
    const { resources } = this;
    const { user } = resources;
    const unfired = await this.examine();
    // While a call is open, that is the likelier cause.
    if (unfired !== undefined && this.host.meter.openWaits().length === 0)
      resources.lose(
        new Unsupported(`give a page the "${unfired}" event that it may have waited for`).message,
      );
    if (user.missingApi !== undefined)
      resources.lose(new Unsupported(`give a page "${user.missingApi}"`).message);
    return resources.isLost();
  }

  disconnect(): void {
    this.resources.network?.disconnect();
  }

  async setOffline(isOffline: boolean): Promise<void> {
    const { network, user } = this.resources;
    if (this.isClosed) return;
    network?.setOffline(isOffline);
    if (isOffline) network?.disconnect();
    await announceOffline(user.tab.cdp, user.tab.frames.all, isOffline);
  }

  reload(onBegin: () => void): Promise<void> {
    const { host, plan } = this;
    const { cdp, frames, clock } = this.resources.user.tab;
    const { main } = frames;
    return clock.reloads.run(async () => {
      await clock.beforeNavigation();
      while (!host.isOver && main.isNavigating) await sleep(POLL_MS);
      const { url, loaderId } = main;
      if (host.isOver || !url.startsWith('http')) return;
      onBegin();
      // These fail if the visit is over, or the page does not come, which the journey then finds.
      cdp.send('Page.reload').catch(() => undefined);
      const hasLoaded = (): boolean => main.loaderId !== loaderId && main.loadStates.has('load');
      await frames.until(main, new Deadline(plan.waitTimeoutMs), hasLoaded).catch(() => undefined);
    });
  }

  async close(): Promise<void> {
    this.isClosed = true;
    const { user } = this.resources;
    this.traffic.close(this.host.isCutShort);
    await this.resources.release();
    // Calls that the journey never awaited fail now, and must do so before the visit is counted.
    await valueWithin(UNAWAITED_MS, Promise.allSettled(user.clock.pendingCalls));
  }

  /** Resolves to the name of an event that the page may be waiting for in vain. A page that has hung is lost. */
  private async examine(): Promise<string | undefined> {
    const { resources } = this;
    if (resources.isLost()) return undefined;
    const asking = resources.user.unfiredEvent();
    if (!(await getsNoAnswer(asking, HUNG_SECONDS))) return asking;
    resources.lose(HUNG);
    return undefined;
  }
}
