// The taps: wrappers around the page's web APIs, which report the traffic that Lightpanda does not.
import { tapKeepalive } from './keepalive-taps.ts';
import type { TapSettings } from './protocol.ts';
import { report } from './report.ts';
import { tapEventSources, tapWebSockets } from './socket-taps.ts';

function refuseWorkers(): void {
  for (const name of ['Worker', 'SharedWorker'] as const) {
    const construct = (Native: typeof Worker, given: unknown[], newTarget: typeof Worker): Worker => {
      report(0, { kind: 'unsupported', what: 'run a web worker while hosts are blocked' });
      return Reflect.construct(Native, given, newTarget) as Worker;
    };
    Reflect.set(globalThis, name, new Proxy(globalThis[name], { construct }));
  }
}

export function installTaps(settings: TapSettings): void {
  tapWebSockets(settings);
  tapEventSources();
  tapKeepalive();
  if (!settings.runsWorkers) refuseWorkers();
}
