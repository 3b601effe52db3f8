// Decides what becomes of each of a light user's requests: blocked, answered by a stand-in, or sent with credentials.
import { isBlocked, PANEL_HOSTS } from '../../core/hosts.ts';
import type { Plan } from '../../core/plan.ts';
import { secrecyOf } from '../../redaction/secrets.ts';
import { answerAs, type Panel, type PanelRequest, type PanelServer } from '../../survey/stand-in.ts';
import { TURK } from '../../survey/turk.ts';
import { basicAuthOf, withCredentialsOf, type BasicAuth } from '../basic-auth.ts';
import { OwnHosts } from '../traffic/own-hosts.ts';
import type { LightOptions } from './options.ts';

export type Decision =
  | { kind: 'block' }
  | { kind: 'answer'; answer: Awaited<ReturnType<typeof answerAs>> }
  /** With the secret headers that this request may have. */
  | { kind: 'send'; secrets: Record<string, string> };

export class RequestPolicy implements PanelServer {
  /** The extra headers that hold no secret. Every request gets them. */
  readonly plainHeaders: Record<string, string>;
  private readonly secretHeaders: Record<string, string>;
  private basicAuth: BasicAuth;
  private readonly ownHosts: OwnHosts;
  private readonly panels = new Set<Panel>();
  /** By request: its origin, if it and all that led to it were given the secret headers. */
  private readonly trusted = new Map<string | undefined, string | undefined>();

  constructor(
    private readonly plan: Pick<Plan, 'url' | 'hosts'>,
    { use }: LightOptions,
  ) {
    const headers = Object.entries(use.extraHTTPHeaders ?? {});
    this.plainHeaders = Object.fromEntries(headers.filter(([name]) => !secrecyOf(name)));
    this.secretHeaders = Object.fromEntries(headers.filter(([name]) => secrecyOf(name)));
    this.basicAuth = basicAuthOf(new URL(plan.url), use.httpCredentials);
    this.ownHosts = new OwnHosts(plan);
  }

  get addsHeaders(): boolean {
    return this.hasSecrets || Object.keys(this.plainHeaders).length > 0;
  }

  private get hasSecrets(): boolean {
    return this.basicAuth.size > 0 || Object.keys(this.secretHeaders).length > 0;
  }

  /** The URLs that need a decision, as CDP's patterns. Their `*` also spans a query, so they take in more. */
  get patterns(): string[] {
    const { block, allow } = this.plan.hosts;
    if (allow || this.hasSecrets) return ['*'];
    return [...[...PANEL_HOSTS, ...block].map((host) => `*${host}*`), ...TURK.patterns];
  }

  /** Keeps the credentials in a URL for later requests. Returns whether they were new, and so may change `patterns`. */
  learnCredentials(url: string): boolean {
    const known = this.basicAuth;
    this.basicAuth = withCredentialsOf(new URL(url), known);
    return this.basicAuth !== known;
  }

  canServe(): boolean {
    return true;
  }

  serve(panel: Panel): Promise<void> {
    this.panels.add(panel);
    return Promise.resolve();
  }

  /** A redirected request keeps its `id`. One that follows no redirect needs none. */
  async decide(id: string | undefined, request: PanelRequest): Promise<Decision> {
    const url = new URL(request.url);
    const panel = [...this.panels].find((one) => one.isOwn(url));
    if (panel) return { kind: 'answer', answer: await answerAs(panel, request) };
    if (isBlocked(this.plan.hosts, url.hostname)) return { kind: 'block' };
    const authorization = withCredentialsOf(url, this.basicAuth).get(url.origin);
    if (!this.hasSecrets && !authorization) return { kind: 'send', secrets: {} };
    const isTrusted = this.trusted.has(id) ? this.trusted.get(id) === url.origin : this.ownHosts.has(url);
    if (id !== undefined) this.trusted.set(id, isTrusted ? url.origin : undefined);
    return {
      kind: 'send',
      secrets: { ...(authorization && { authorization }), ...(isTrusted && this.secretHeaders) },
    };
  }
}
