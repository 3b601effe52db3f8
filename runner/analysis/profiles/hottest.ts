// The one function to change. That is seldom the top of the stack, but the app's own function that called it.
import { getOrCreate } from '../../core/maps.ts';
import { sumOf } from '../../core/numbers.ts';
import type { FunctionTime, ProfileFrame } from '../../core/probes.ts';

export interface HotFunction extends FunctionTime {
  /** The function outside the app that has most of the time, if one has. */
  callee?: string;
  /** The app's function that called it most. */
  caller?: string;
}

interface Tally {
  frame: ProfileFrame;
  ownMs: number;
  callees: Map<string, number>;
  callers: Map<string, number>;
}

/** Sending and querying are what a server is for. Their cost has findings of its own. */
const PLUMBING =
  /^(ddp-server|ddp-common|mongo|mongodb|bson|sockjs|ws|faye-websocket|websocket-driver|@swc\/helpers|@babel\/runtime)$/;
/** A server's loop, or its chain of handlers. What runs under one is not the work of whoever started it. */
const SERVING =
  /^(express|router|connect|koa-compose|webapp|uvicorn|gunicorn|hypercorn|daphne|twisted|tornado|waitress|anyio|starlette|werkzeug)$/;
const PYTHON_SERVING = /(^|\/)(asyncio\/\w+|socketserver)\.py:/;
/** Several calls that each take little are no one cost. */
const MIN_CALLEE_SHARE = 0.2;

const isPackage = ({ owner }: ProfileFrame): boolean => ['npm', 'meteor', 'pypi'].includes(owner.kind);
const isApp = ({ owner, location }: ProfileFrame): boolean => owner.kind === 'app' && location !== '';
const titleOf = ({ name, location }: ProfileFrame): string => (location ? `${name} (${location})` : name);

function add(to: Map<string, number>, key: string, ms: number): void {
  to.set(key, (to.get(key) ?? 0) + ms);
}

function largest(times: Map<string, number>): [string, number] | undefined {
  return [...times].sort(([, a], [, b]) => b - a)[0];
}

/**
 * A function of the app's has its own time, and that of what it calls outside the app. With none of the app's on the
 * stack, a package's function has its own time, and that of the runtime under it.
 */
export function hottestFunction(root: ProfileFrame): HotFunction | undefined {
  const tallies = new Map<string, Tally>();
  const tallyOf = (frame: ProfileFrame): Tally =>
    getOrCreate(tallies, titleOf(frame), () => ({ frame, ownMs: 0, callees: new Map(), callers: new Map() }));

  const walk = (frame: ProfileFrame, app?: ProfileFrame, callee?: string, library?: ProfileFrame): void => {
    const ownMs = frame.ms - sumOf(frame.children, ({ ms }) => ms);
    if (isApp(frame)) {
      if (app && titleOf(app) !== titleOf(frame)) add(tallyOf(frame).callers, titleOf(app), frame.ms);
      app = frame;
      callee = undefined;
    } else if (
      PLUMBING.test(frame.owner.name) ||
      SERVING.test(frame.owner.name) ||
      PYTHON_SERVING.test(frame.location)
    ) {
      app = undefined;
      library = undefined;
    } else if (app) callee ??= frame.owner.kind === 'json' ? frame.name.split(' ')[0] : frame.name;
    else if (isPackage(frame)) library = frame;
    if (app && callee !== undefined) add(tallyOf(app).callees, callee, ownMs);
    else if (app ?? library) tallyOf((app ?? library) as ProfileFrame).ownMs += ownMs;
    for (const child of frame.children) walk(child, app, callee, library);
  };
  walk(root);

  const hot = [...tallies.values()].map(({ frame, ownMs, callees, callers }): HotFunction => {
    const allMs = ownMs + sumOf([...callees.values()], (ms) => ms);
    const ms = ownMs + sumOf([...callees.values()], (one) => (one >= MIN_CALLEE_SHARE * allMs ? one : 0));
    const [callee, calleeMs = 0] = largest(callees) ?? [];
    const { name, location, owner } = frame;
    const isNamed = calleeMs > ms / 2 && callee !== '(anonymous)';
    return { name, location, owner, ms, callee: isNamed ? callee : undefined, caller: largest(callers)?.[0] };
  });
  return hot.sort((a, b) => b.ms - a.ms)[0];
}
