// The fields that busload reads of Chromium's events. Timestamps are seconds on a monotonic clock.
import { systemClockOffsetMs } from '../../core/clock.ts';

export interface Cdp {
  send<Result = unknown>(method: string, params?: object): Promise<Result>;
}

/** A CDP connection to a page, to a frame in another process, or to a worker. */
export interface CdpTarget extends Cdp {
  /** The same for all targets of one page. A service worker or a shared worker has none. */
  page: object | undefined;
  isServiceWorker?: boolean;
}

interface Stamped {
  requestId: string;
  timestamp: number;
}

export interface Response {
  url: string;
  status: number;
  statusText: string;
  encodedDataLength: number;
  mimeType: string;
  headers: Record<string, string>;
  fromDiskCache?: boolean;
  /** `requestTime` is a timestamp, and the others are ms from it. */
  timing?: { requestTime: number; sendStart: number; receiveHeadersStart: number };
  fromServiceWorker?: boolean;
  serviceWorkerResponseSource?: string;
}

interface SocketFrame extends Stamped {
  response: { opcode: number; payloadData: string };
}

interface Events {
  'Network.requestWillBeSent': Stamped & {
    wallTime: number;
    type?: string;
    frameId?: string;
    /** Empty for a worker's request, and for the request for its script. */
    loaderId: string;
    request: {
      url: string;
      method: string;
      headers: Record<string, string>;
      postData?: string;
      hasPostData?: boolean;
    };
    redirectResponse?: Response;
  };
  'Network.requestServedFromCache': { requestId: string };
  'Network.responseReceived': Stamped & { type: string; response: Response };
  /** Sent by the network process, so it comes even when the request's document has gone. */
  'Network.responseReceivedExtraInfo': { requestId: string; statusCode: number };
  'Network.dataReceived': Stamped & { encodedDataLength: number; dataLength: number; data?: string };
  'Network.eventSourceMessageReceived': Stamped & { data: string };
  /** `isUntimed` is busload's own: a light user's page was too busy to read the response when it came. */
  'Network.loadingFinished': Stamped & { encodedDataLength: number; isUntimed?: boolean };
  'Network.loadingFailed': Stamped & { errorText: string; canceled?: boolean; blockedReason?: string };
  'Network.webSocketCreated': { requestId: string; url: string };
  'Network.webSocketWillSendHandshakeRequest': Stamped & { wallTime: number };
  'Network.webSocketHandshakeResponseReceived': Stamped;
  'Network.webSocketFrameError': Stamped & { errorMessage: string };
  'Network.webSocketFrameSent': SocketFrame;
  'Network.webSocketFrameReceived': SocketFrame;
  'Network.webSocketClosed': Stamped;
  'Page.frameNavigated': { frame: { id: string; parentId?: string; loaderId: string } };
  'Page.frameDetached': { frameId: string; reason: 'remove' | 'swap' };
  'Page.domContentEventFired': object;
  'Page.javascriptDialogOpening': object;
  'Page.javascriptDialogClosed': object;
  'Fetch.requestPaused': { requestId: string; networkId?: string };
  /** busload's own: an intercepted request was sent on, or answered by a route of the journey's. */
  'busload.released': { requestId: string; isMocked: boolean };
  'busload.pageClosed': object;
  'Log.entryAdded': { entry: { source: string; text: string } };
  'Runtime.executionContextCreated': object;
  'Runtime.bindingCalled': { name: string; payload: string; executionContextId: number };
  'Runtime.consoleAPICalled': { type: string; args: { value?: unknown; description?: string }[] };
  'Runtime.exceptionThrown': {
    exceptionDetails: { text: string; url?: string; exception?: { value?: unknown; description?: string } };
  };
}

export type CdpEvent = { [Method in keyof Events]: { method: Method; params: Events[Method] } }[keyof Events];
export type Params<Method extends keyof Events> = Events[Method];

/** Turns the network's timestamps into times of `now()`, going by the events that carry both. */
export class NetworkClock {
  private offsetMs = 0;

  /** Only the first call counts. */
  set({ wallTime, timestamp }: { wallTime: number; timestamp: number }): void {
    this.offsetMs ||= (wallTime - timestamp) * 1000 - systemClockOffsetMs(wallTime * 1000);
  }

  /** From a request's sending until its response began, as the network's thread saw them. */
  onWire({ timing }: Response): { from: number; to: number } | undefined {
    if (!timing || timing.sendStart < 0 || timing.receiveHeadersStart < timing.sendStart) return undefined;
    const at = this.read({ timestamp: timing.requestTime });
    return { from: at + timing.sendStart, to: at + timing.receiveHeadersStart };
  }

  read({ timestamp }: { timestamp: number }): number {
    return timestamp * 1000 + this.offsetMs;
  }
}
