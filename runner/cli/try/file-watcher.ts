// Notices when a file that a journey may depend on is saved.
import { readdirSync, watch, type Dirent, type FSWatcher } from 'node:fs';
import { dirname, join } from 'node:path';

const CODE = /\.[cm]?[jt]sx?$/;
const SKIPPED = /^(\..*|node_modules|busload-runs|dist|build|coverage|test-results|playwright-report)$/;
/** Folders are added nearest first, so in a huge project the far ones go unwatched. */
const MAX_FOLDERS = 500;
/** An editor saves in several writes. */
const SETTLE_MS = 150;

function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

/** Calls back once, when one of `files`, or code in or under their folders or the working one, changes. Returns a function that stops watching. */
export function onceSaved(files: string[], saved: (path: string) => void): () => void {
  const folders = new Set([...files.map((file) => dirname(file)), process.cwd()]);
  for (const folder of folders) {
    for (const entry of entriesOf(folder))
      if (folders.size < MAX_FOLDERS && entry.isDirectory() && !SKIPPED.test(entry.name))
        folders.add(join(folder, entry.name));
  }
  let timer: NodeJS.Timeout | undefined;
  const stop = (): void => {
    clearTimeout(timer);
    for (const watcher of watchers) watcher.close();
  };
  // Folders and not files, since many editors save by replacing the file.
  const watchers = [...folders].flatMap((folder): FSWatcher[] => {
    const onChange = (_: string, name: string | null): void => {
      const path = join(folder, name ?? '');
      if (!files.includes(path) && !(CODE.test(path) && !name?.startsWith('.'))) return;
      clearTimeout(timer);
      timer = setTimeout(() => {
        stop();
        saved(path);
      }, SETTLE_MS);
    };
    try {
      return [watch(folder, onChange).on('error', () => undefined)];
    } catch {
      return [];
    }
  });
  return stop;
}
