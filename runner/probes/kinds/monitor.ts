// The code that an inspector probe runs inside the app. It is text, since it must run on Node 12 as it stands.
import { OBSERVERS, type ObserverReading } from './observers.ts';

export interface MonitorReading {
  atMs: number;
  pid: number;
  hostname: string;
  /** Node before version 16, whose profiler needs help. */
  isOld: boolean;
  cores: number;
  /** The CPU time since the process began. */
  cpuMs: number;
  memory?: number;
  heap: { used: number; limit: number };
  /** `loopDelay` and `gc` cover the time since the last reading. */
  loopDelay: { meanMs: number; maxMs: number };
  gc: { count: number; totalMs: number; maxMs: number };
  observers?: ObserverReading[];
}

/** Each firing wakes the app, which takes a quarter of a millisecond on a virtual machine. */
const TIMER_MS = 100;
/** After this many firings of the timer without a reading, about ten seconds, busload is taken to have died. */
const MAX_UNREAD = 10_000 / TIMER_MS;

/**
 * Evaluates to an object that only the inspector's session holds: it sets no global, and keeps no process alive. The
 * inspector calls it in the midst of the app's own code, so it stops its timer from that timer, where that is safe.
 * Node's own delay monitor would not do: it forgets a stall that is going on when it is read.
 */
export const MONITOR = `((require) => {
  const { performance, PerformanceObserver } = require('perf_hooks');
  const timers = require('timers'), os = require('os'), v8 = require('v8'), fs = require('fs');
  const tally = () => ({ count: 0, totalMs: 0, maxMs: 0 });
  const add = (to, ms) => { to.count++; to.totalMs += ms; to.maxMs = Math.max(to.maxMs, ms); };
  const cores = os.cpus().length, hostname = os.hostname(), isOld = parseInt(process.versions.node) < 16;
  const observers = ${OBSERVERS};
  const pathOf = (url) => url.startsWith('file:')
    ? require('url').fileURLToPath(url)
    : require('path').resolve((global.__meteor_bootstrap__ || {}).serverDir || '', url);
  const readSource = (path) => {
    const stats = fs.statSync(path);
    if (!stats.isFile() || stats.size > 5e7) throw new Error('not a source file');
    return fs.readFileSync(path, 'utf8');
  };
  let delays = tally(), gc = tally(), unread = 0, firedAt = performance.now(), marksIdle = false;
  const late = () => Math.max(0, performance.now() - firedAt - ${TIMER_MS});
  // Without this, older versions of Node profile their idle time as work.
  const markIdle = (on) => {
    const change = process[on ? '_startProfilerIdleNotifier' : '_stopProfilerIdleNotifier'];
    if (on !== marksIdle && change && isOld) change();
    marksIdle = on;
  };
  const observer = new PerformanceObserver((list) => {
    for (const { duration } of list.getEntries()) add(gc, duration);
  });
  observer.observe({ entryTypes: ['gc'] });
  const timer = timers.setInterval(function busloadMonitor() {
    add(delays, late());
    firedAt = performance.now();
    observers.tick();
    if (++unread < ${MAX_UNREAD}) return;
    timers.clearInterval(timer);
    observer.disconnect();
    markIdle(false);
  }, ${TIMER_MS}).unref();

  return {
    beforeProfile() { markIdle(true); },
    holdProfiler(on) { require('inspector').console[on ? 'profile' : 'profileEnd']('busload'); },
    stop() { unread = Infinity; },
    read() {
      if (unread >= ${MAX_UNREAD}) throw new Error('it was not read for too long');
      if (late() > delays.maxMs) add(delays, late());
      const { user, system } = process.cpuUsage();
      const heap = v8.getHeapStatistics();
      const reading = {
        atMs: performance.now(), pid: process.pid, hostname, cores, isOld,
        cpuMs: (user + system) / 1000, gc,
        heap: { used: heap.used_heap_size, limit: heap.heap_size_limit },
        loopDelay: { meanMs: delays.totalMs / (delays.count || 1), maxMs: delays.maxMs },
      };
      // This opens a file, which an app that has run out of them cannot.
      try { reading.memory = process.memoryUsage.rss ? process.memoryUsage.rss() : process.memoryUsage().rss; } catch (error) {}
      // A package may have replaced Meteor's observers with others.
      try { reading.observers = observers.read(); } catch (error) {}
      delays = tally(); gc = tally(); unread = 0;
      return reading;
    },
    sourceLines(wanted) {
      const found = {};
      for (const url of Object.keys(wanted)) {
        try {
          const lines = readSource(pathOf(url)).split('\\n');
          found[url] = {};
          for (const line of wanted[url]) if (lines[line - 1] && lines[line - 1].length < 500) found[url][line] = lines[line - 1];
        } catch (error) {}
      }
      return found;
    },
    sourceMap(url) {
      try {
        const path = pathOf(url);
        const inline = fs.existsSync(path + '.map') ? null : /sourceMappingURL=data:.*base64,(.*)\\s*$/.exec(readSource(path));
        const text = inline ? Buffer.from(inline[1], 'base64').toString() : readSource(path + '.map');
        const { version, sources, names, mappings } = JSON.parse(text.slice(text.indexOf('{')));
        return mappings && { version, sources, names, mappings };
      } catch (error) {}
    },
  };
})(require)`;
