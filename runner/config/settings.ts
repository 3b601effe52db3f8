import { resolve } from 'node:path';
import type { Entry, Settings } from './schedule.ts';
import type { Config, CrowdConfig, LoadConfig, ServerConfig } from './types.ts';
import { messageOf, UsageError } from '../core/errors.ts';
import type { Cell } from '../core/study.ts';

/** Makes a config's paths absolute, so that they no longer depend on where it stood. */
export function settingsOf({ scenarios = {}, server, ...config }: Config, folder: string): Settings {
  const path = (given: string | undefined): string | undefined => given && resolve(folder, given);
  const file = <Table extends { file: string }>(
    given: string | Table | undefined,
  ): string | Table | undefined =>
    typeof given === 'object' ? { ...given, file: resolve(folder, given.file) } : path(given);
  const anchored = <Part extends CrowdConfig & { load?: LoadConfig }>(part: Part): Part => ({
    ...part,
    data: file(part.data),
    ...(part.load?.arrivals !== undefined && { load: { ...part.load, arrivals: file(part.load.arrivals) } }),
    ...(typeof part.use?.storageState === 'string' && {
      use: { ...part.use, storageState: path(part.use.storageState) },
    }),
  });
  const { broker } = config;
  const serverOf = (cell: Cell): ServerConfig => {
    let given: ServerConfig | undefined;
    try {
      given = typeof server === 'function' ? server(cell) : server;
    } catch (error) {
      throw new UsageError(`the config's "server" function failed: ${messageOf(error)}`);
    }
    if (typeof given?.command !== 'string')
      throw new UsageError(
        'the config\'s "server" function gave no command',
        'return { command, env }, without async',
      );
    return { ...given, cwd: resolve(folder, given.cwd ?? '.') };
  };
  const entries = Object.entries(scenarios).map(([name, scenario]): Entry => ({
    ...anchored(scenario),
    name,
    journey: resolve(folder, scenario.journey),
  }));
  return {
    ...anchored(config),
    entries,
    out: path(config.out),
    browser: path(config.browser),
    baseline: path(config.baseline),
    junit: path(config.junit),
    ship: config.ship?.map((file) => resolve(folder, file)),
    broker:
      typeof broker === 'object'
        ? {
            ...broker,
            creds: path(broker.creds),
            ca: path(broker.ca),
            cert: path(broker.cert),
            key: path(broker.key),
          }
        : broker,
    playwrightConfig: path(config.playwrightConfig),
    server:
      server &&
      serverOf(
        Object.fromEntries(
          Object.entries(config.sweep?.matrix ?? {}).map(([key, [first = '']]) => [key, first]),
        ),
      ),
    serverOf: server && serverOf,
  };
}
