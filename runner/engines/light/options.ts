// A scenario's settings, as light users take them. config/light.ts has refused those that they cannot.
import { readFileSync } from 'node:fs';
import type { BrowserContextOptions } from 'playwright';
import { messageOf, UsageError } from '../../core/errors.ts';
import type { Plan, Scenario } from '../../core/plan.ts';
import type { StorageState } from '../pages/session-storage.ts';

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

function readState(scenario: string, path: string): Partial<StorageState> {
  try {
    return JSON.parse(readFileSync(path, 'utf8')) as StorageState;
  } catch (error) {
    throw new UsageError(
      `scenario "${scenario}": its storageState cannot be read: ${messageOf(error)}`,
      'correct its "use" options',
    );
  }
}

export function optionsOf({ hosts }: Plan, { name, use, network }: Scenario): LightOptions {
  const given = use.storageState as string | Partial<StorageState> | undefined;
  const storageState = typeof given === 'string' ? readState(name, given) : given;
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
