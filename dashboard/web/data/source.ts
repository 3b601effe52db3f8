// Where a page gets what its reader asks for: from its server, or from the archive that it carries.
import { detailsOf } from '../../../runner/metrics/archive.ts';
import type { Action, DisruptAction } from '../../../runner/core/control.ts';
import type { VisitRecord } from '../../../runner/core/evidence.ts';
import type { ProfileView } from '../../../runner/core/probes.ts';
import type { Archive, Cells, Range } from '../../../runner/core/view.ts';
import { type Answers, OBJECTION_STATUSES, TOKEN_PARAMETER } from '../../protocol.ts';

export interface Source {
  cells(range?: Range): Promise<Cells>;
  visit(id: number): Promise<VisitRecord>;
  profiles(): Promise<ProfileView[]>;
  /** Undefined if the visit has no screenshot, or the report had no room for it. */
  screenshotUrl(visit: VisitRecord): string | undefined;
}

type Query = Record<string, string | number | undefined>;

export const token = new URLSearchParams(location.search).get(TOKEN_PARAMETER) ?? undefined;

export function toQuery(query: Query): string {
  const given = Object.entries(query).flatMap(([name, value]) =>
    value === undefined ? [] : [[name, String(value)]],
  );
  return new URLSearchParams(given).toString();
}

function urlOf(path: string, query: Query = {}): string {
  return `${path}?${toQuery({ ...query, [TOKEN_PARAMETER]: token })}`;
}

async function request(url: string, init?: RequestInit): Promise<Response> {
  const response = await fetch(url, init).catch(() => {
    throw new Error('busload does not answer.');
  });
  if (!response.ok && response.status !== OBJECTION_STATUSES.question)
    throw new Error((await response.text()).trim());
  return response;
}

export async function ask<Name extends keyof Answers>(name: Name, query?: Query): Promise<Answers[Name]> {
  return (await request(urlOf(`data/${name}`, query))).json() as Promise<Answers[Name]>;
}

/** Resolves to a question if the run wants the action confirmed, and rejects if it refuses. */
export async function steer(
  action: Action | DisruptAction,
  isConfirmed: boolean,
): Promise<string | undefined> {
  const headers = { 'Content-Type': 'application/json' };
  const body = JSON.stringify({ ...action, isConfirmed });
  const response = await request(urlOf('control'), { method: 'POST', headers, body });
  return response.ok ? undefined : (await response.text()).trim();
}

/** `run` is a stored run's id. */
export function serverSource(run?: string): Source {
  return {
    cells: (range) => ask('cells', { run, ...range }),
    visit: (id) => ask('visit', { run, id }),
    profiles: () => ask('profiles', { run }),
    screenshotUrl: ({ id, screenshot }) => screenshot && urlOf('data/screenshot', { run, id }),
  };
}

export function archiveSource(archive: Archive): Source {
  const details = detailsOf(archive);
  return {
    cells: (range) => Promise.resolve(details.cells(range)),
    visit(id) {
      const visit = details.visit(id);
      const missing = "This page has no room for that visit. Open the run's folder with busload dashboard.";
      return visit ? Promise.resolve(visit) : Promise.reject(new Error(missing));
    },
    profiles: () => Promise.resolve(details.profiles()),
    screenshotUrl: ({ screenshot }) =>
      screenshot === undefined ? undefined : archive.screenshots[screenshot],
  };
}
