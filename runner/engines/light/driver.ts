// Gives a journey Playwright's `page` for a light user, and serves each call that it makes.
import type { Page } from 'playwright';
import { haltJourney, scopes } from '../../api/scope.ts';
import { EventWaits, measureCall } from '../pages/activities.ts';
import type { CdpEvent } from '../pages/cdp-events.ts';
import { ClientPages } from './client-pages.ts';
import { ClientRequests } from './client-requests.ts';
import { PlaywrightClient, WAIT_INFO, type ClientCall } from '../../playwright-internals/client.ts';
import { Deadline } from './deadline.ts';
import { elementMethods } from './elements.ts';
import { Keyboard } from './keyboard.ts';
import type { Methods, Tab } from './methods.ts';
import { navigationMethods } from './navigation.ts';
import { Scripts } from './scripts.ts';
import { storageMethods } from './storage.ts';
import { Unsupported } from './unsupported.ts';

export interface DriverOptions {
  baseURL: string;
  viewport: { width: number; height: number };
  /** Ends the visit, so that a journey cannot catch the refusal and go on without the call. */
  unsupported(error: Unsupported): void;
}

export class LightDriver {
  readonly pages: ClientPages;
  private readonly requests: ClientRequests;
  private readonly methods: Methods;
  private readonly eventWaits = new EventWaits();

  constructor(
    private readonly tab: Tab,
    private readonly options: DriverOptions,
  ) {
    const { baseURL, viewport } = options;
    const client = new PlaywrightClient((call) => this.measure(call));
    const keyboard = new Keyboard(tab);
    const scripts = new Scripts(tab, client);
    this.pages = new ClientPages(client, tab.frames, { baseURL, viewport });
    this.requests = new ClientRequests(tab.cdp, client, this.pages, tab.frames);
    this.methods = {
      ...elementMethods(tab, keyboard),
      ...navigationMethods(tab, this.requests, baseURL),
      ...storageMethods(tab, client, scripts),
      ...keyboard.methods,
      ...scripts.methods,
      ...this.requests.methods,
    };
  }

  get page(): Page {
    return this.pages.page;
  }

  event(event: CdpEvent): void {
    this.requests.event(event);
  }

  private measure(call: ClientCall): Promise<unknown> {
    const scope = scopes.getStore();
    const { clock, frames } = this.tab;
    if (call.method === WAIT_INFO) {
      this.eventWaits.note(call, scope, clock);
      return Promise.resolve();
    }
    if (call.internal || !scope) return this.serve(call, false);
    return measureCall({ ...call, page: () => frames }, () => this.serve(call, true), scope, clock);
  }

  private async serve(call: ClientCall, isMeasured: boolean): Promise<unknown> {
    const method = this.methods[`${call.type}.${call.method}`];
    const frame = this.pages.frameOf(call) ?? this.tab.frames.main;
    const activity = isMeasured ? scopes.getStore()?.activity : undefined;
    try {
      if (!method) throw new Unsupported(`run ${call.apiName}`);
      return await method({ ...call, frame, activity, deadline: new Deadline(call.timeoutMs) });
    } catch (error) {
      if (!(error instanceof Unsupported)) throw error;
      this.options.unsupported(error);
      return haltJourney();
    }
  }
}
