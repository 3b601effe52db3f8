// The commands that make a new page in Lightpanda ready for a visit.
import type { Cdp } from '../pages/cdp-events.ts';
import { PASSWORD_BINDING, watchPasswords } from '../pages/passwords.ts';
import { TAP_BINDING, type TapSettings } from './page/protocol.ts';

export interface PageSetup {
  viewport: { width: number; height: number };
  /** What `pageScript()` gave. */
  pageScript: string;
  taps: TapSettings;
  /** Whatever keeps a visit's values must know its passwords, to leave them out. */
  reportsPasswords: boolean;
}

export function setUpPage(
  cdp: Cdp,
  { viewport, pageScript, taps, reportsPasswords }: PageSetup,
): Promise<unknown> {
  const addScript = (binding: string, source: string): Promise<unknown>[] => [
    cdp.send('Runtime.addBinding', { name: binding }),
    cdp.send('Page.addScriptToEvaluateOnNewDocument', { source }),
  ];
  return Promise.all([
    ...['Page', 'Network', 'Runtime'].map((domain) => cdp.send(`${domain}.enable`)),
    // Otherwise V8 records a stack for every exception, even a caught one: a sixth of the CPU of Meteor's start.
    cdp.send('Runtime.setMaxCallStackSizeToCapture', { size: 0 }),
    cdp.send('Network.clearBrowserCache'),
    cdp.send('Page.setLifecycleEventsEnabled', { enabled: true }),
    cdp.send('Emulation.setDeviceMetricsOverride', { ...viewport, deviceScaleFactor: 1, mobile: false }),
    ...addScript(TAP_BINDING, `${pageScript}(${JSON.stringify(taps)})`),
    ...(reportsPasswords
      ? addScript(PASSWORD_BINDING, `(${String(watchPasswords)})('${PASSWORD_BINDING}')`)
      : []),
  ]);
}
