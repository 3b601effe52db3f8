// Fetches Lightpanda from its makers' Python package, which holds the program. Python is not needed.
import { createHash } from 'node:crypto';
import { mkdir, rename, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { messageOf, UsageError } from '../core/errors.ts';
import { installedPath, LICENCE, VERSION } from './find.ts';

const DOWNLOAD_MS = 600_000;
const PROGRAM = 'lightpanda/lightpanda';
const BY_HAND = `or get Lightpanda ${VERSION} yourself, and name it in BUSLOAD_LIGHTPANDA`;

/** By platform and processor: the package's tag, and its SHA-256. */
const PACKAGES: Record<string, [tag: string, sha256: string]> = {
  'linux x64': ['manylinux_2_35_x86_64', '8f1e71951664130a7b8a4165ef763b802f549d6e60e3dff62102d89f8aea87df'],
  'linux arm64': [
    'manylinux_2_35_aarch64',
    '0a45ffcc1b0a9d1f0868ad524bcb7fc35a1f979957855c71802bfa99c959a50f',
  ],
  'darwin x64': ['macosx_13_0_x86_64', 'edc24e0c5e7ac28fbbe70cde0efbb9c227aeb0c7cd40c9ba6750da695f50b5b3'],
  'darwin arm64': ['macosx_14_0_arm64', '314a530b8a0cb5b5fb06e75014894750483139d6e29387c78e68eb015bca1842'],
};

async function get(url: string): Promise<Response> {
  const response = await fetch(url, {
    headers: { Accept: 'text/html, */*' },
    signal: AbortSignal.timeout(DOWNLOAD_MS),
  });
  if (!response.ok) throw new Error(`${new URL(url).host} answered ${response.status}`);
  return response;
}

/** From the index that pip would use, so that a mirror serves too. */
async function download(file: string): Promise<Uint8Array> {
  const index = await get(
    `${(process.env.PIP_INDEX_URL ?? 'https://pypi.org/simple').replace(/\/$/, '')}/lightpanda/`,
  );
  const links = [...(await index.text()).matchAll(/href="([^"#]+)/g)].map(([, link = '']) => link);
  const link = links.find((one) => one.endsWith(file));
  if (link === undefined) throw new Error(`the index has no ${file}`);
  return new Uint8Array(await (await get(new URL(link, index.url).href)).arrayBuffer());
}

/** Only `doctor --install` may call this. */
export async function installLightpanda(say: (line: string) => void): Promise<void> {
  const system = `${process.platform} ${process.arch}`;
  const [tag, sha256] = PACKAGES[system] ?? [];
  if (!tag)
    throw new UsageError(
      `Lightpanda has no build for ${system}`,
      'send light users from Linux, macOS or WSL',
    );
  say(
    `Downloading Lightpanda ${VERSION} for light users. It is a separate program, under the ${LICENCE} licence…`,
  );
  const file = `lightpanda-${VERSION}-py3-none-${tag}.whl`;
  const archive = await download(file).catch((error: Error) => {
    // An error may quote the index's address, with its password.
    const reason = messageOf(error.cause ?? error).replace(/\/\/[^/\s]*@/g, '//');
    throw new UsageError(
      `Lightpanda could not be downloaded: ${reason}`,
      `name a mirror in PIP_INDEX_URL, ${BY_HAND}`,
    );
  });
  if (createHash('sha256').update(archive).digest('hex') !== sha256)
    throw new UsageError(
      `the ${file} that was downloaded has the wrong hash, and was not installed`,
      `try again, ${BY_HAND}`,
    );
  const { unzipSync } = await import('fflate');
  const program = unzipSync(archive, { filter: ({ name }) => name === PROGRAM })[PROGRAM] as Uint8Array;
  const path = installedPath();
  await mkdir(dirname(path), { recursive: true });
  // Under another name first, so that no run finds half a program.
  await writeFile(`${path}.${process.pid}`, program, { mode: 0o755 });
  await rename(`${path}.${process.pid}`, path);
}
