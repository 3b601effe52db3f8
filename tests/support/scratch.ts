// Things that a vitest test needs for its own length only.
import { onTestFinished } from 'vitest';
import { Project } from './cli.ts';
import { startFixture } from './fixture.ts';
import { startSite } from './site.ts';

export function project(files: Record<string, string> = {}): Project {
  const made = new Project(files);
  onTestFinished(() => made.remove());
  return made;
}

export async function fixture(...args: string[]) {
  const started = await startFixture(args);
  onTestFinished(() => started.stop());
  return started;
}

export async function site(pages: Parameters<typeof startSite>[0] = { '/': '<h1>Hello</h1>' }) {
  const started = await startSite(pages);
  onTestFinished(() => started.stop());
  return started;
}
