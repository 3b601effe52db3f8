// Gets the servers that tests run against, where it can: sshd, NATS and faketime from Debian, and MongoDB and py-spy from conda-forge.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';

const DEBIAN_PACKAGES = {
  sshd: 'openssh-server',
  ssh: 'openssh-client',
  'nats-server': 'nats-server',
  ip: 'iproute2',
  faketime: 'faketime',
};
const CONDA_PACKAGES = {
  mongod: { folder: 'mongodb', spec: 'mongodb>=6' },
  'py-spy': { folder: 'py-spy', spec: 'py-spy>=0.4' },
  python3: { folder: 'python', spec: 'python=3.12' },
};
const CACHE = fileURLToPath(new URL('../node_modules/.cache', import.meta.url));

/**
 * @param {string} name
 * @returns {string | undefined}
 */
export function findProgram(name) {
  return [
    ...(process.env.PATH ?? '').split(delimiter),
    '/usr/sbin',
    ...Object.values(CONDA_PACKAGES).map(({ folder }) => join(CACHE, folder, 'bin')),
  ]
    .map((folder) => join(folder, name))
    .find((path) => existsSync(path));
}

/**
 * A failure is left for the tests to report, since the others can run without these.
 * @param {string} program
 * @param {string[]} args
 */
function run(program, args) {
  spawnSync(program, args, {
    stdio: ['ignore', 2, 2],
    env: { ...process.env, DEBIAN_FRONTEND: 'noninteractive' },
  });
}

function install() {
  const missing = Object.entries(DEBIAN_PACKAGES).flatMap(([program, name]) =>
    findProgram(program) ? [] : name,
  );
  // Installing a server may start it, which is not for a test to do on somebody's own machine.
  if (missing.length > 0 && process.env.CI && findProgram('apt-get')) {
    console.error(`Installing ${missing.join(', ')}…`);
    run('apt-get', ['update', '-qq']);
    run('apt-get', ['install', '-qqy', '--no-install-recommends', ...missing]);
  }
  for (const [program, packages] of Object.entries(CONDA_PACKAGES)) {
    if (findProgram(program) || !findProgram('micromamba')) continue;
    console.error(`Installing ${program}…`);
    const folder = join(CACHE, packages.folder);
    run('micromamba', [
      'create',
      '-qy',
      '-p',
      folder,
      '--override-channels',
      '-c',
      'conda-forge',
      packages.spec,
    ]);
  }
}

if (process.argv[1] === fileURLToPath(import.meta.url) && process.platform === 'linux') install();
