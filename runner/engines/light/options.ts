// A scenario's settings, as light users take them. config/light.ts has refused those that they cannot.
import type { BrowserContextOptions } from 'playwright';
import { UsageError } from '../../core/errors.ts';
import type { Plan, Scenario } from '../../core/plan.ts';
import type { StorageState } from '../pages/session-storage.ts';
import { readStateFile } from '../storage-state-file.ts';

/** Playwright's default size of a page. */
const VIEWPORT = { width: 1280, height: 720 };

export interface LightOptions {
  use: BrowserContextOptions;
  viewport: typeof VIEWPORT;
  storageState: Partial<StorageState> | undefined;
  /** A worker's WebSockets cannot be kept from a blocked host. */
  runsWorkers: boolean;
  network: Scenario['network'];
}

export function optionsOf({ hosts }: Plan, { name, use, network }: Scenario): LightOptions {
  const given = use.storageState as string | Partial<StorageState> | undefined;
  const storageState = typeof given === 'string' ? readStateFile(given) : given;
  if (storageState?.origins?.some((origin) => (origin as { indexedDB?: unknown[] }).indexedDB?.length))
    throw new UsageError(
      `light users cannot begin with IndexedDB, which the storageState of "${name}" has`,
      'send browsers',
    );
  const runsWorkers = hosts.allow === null && hosts.block.length === 0;
  return {
    use,
    viewport: (use as BrowserContextOptions).viewport ?? VIEWPORT,
    storageState,
    runsWorkers,
    network,
  };
}
