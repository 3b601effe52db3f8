import { fileURLToPath } from 'node:url';

/** Makes the Node processes that tests start cheaper to start. The configs of both test runners call it. */
export function speedUpChildProcesses(): void {
  // With this set, every Node process first reads all root certificates. Only npm needs them.
  process.env.REGISTRY_CA_CERTS ??= process.env.NODE_EXTRA_CA_CERTS ?? '';
  delete process.env.NODE_EXTRA_CA_CERTS;

  const preload = `--require ${JSON.stringify(fileURLToPath(new URL('compile-cache.cjs', import.meta.url)))}`;
  const { NODE_OPTIONS = '' } = process.env;
  if (!NODE_OPTIONS.includes(preload)) process.env.NODE_OPTIONS = `${NODE_OPTIONS} ${preload}`;
}
