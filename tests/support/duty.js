// A server whose CPU use is known: `node duty.js SHARE [PORT]` keeps it at that share of a core.
import { spawn } from 'node:child_process';
import { openSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { gzipSync } from 'node:zlib';
import { collectDefaultMetrics, Counter, Gauge, register } from 'prom-client';

const [share = 0, port = 0] = process.argv.slice(2).map(Number);
const usedMs = () => (process.cpuUsage().user + process.cpuUsage().system) / 1000;

let owed = { since: performance.now(), usedMs: usedMs() };
setInterval(() => {
  const due = owed.usedMs + share * (performance.now() - owed.since);
  while (usedMs() < due);
  // What others' work has put it ahead or behind by is not made up for.
  if (Math.abs(usedMs() - due) > 100) owed = { since: performance.now(), usedMs: usedMs() };
}, 10);

collectDefaultMetrics();
new Gauge({ name: 'queue_length', help: 'Planted', labelNames: ['queue'] }).set({ queue: 'a "b"},' }, 7);
const jobs = new Counter({ name: 'jobs_total', help: 'Planted', labelNames: ['state'] });

const rows = Array.from({ length: 3000 }, (_, id) => ({ id, text: `row ${id}` }));
const text = JSON.stringify(rows);

function repeatFor(ms, work) {
  for (const end = performance.now() + ms; performance.now() < end;) work();
}

function plantedHotSpot() {
  let sum = 0;
  for (let step = 0; step < 2e5; step++) sum += Math.sqrt(step ^ sum);
  return sum;
}

function encodeRows() {
  return JSON.stringify(rows);
}

let inProgress = 0;

const ROUTES = {
  '/used': () => JSON.stringify({ usedMs: usedMs(), atMs: performance.now() }),
  '/metrics': () => register.metrics(),
  '/jobs': (amount) => jobs.inc({ state: 'done' }, amount),
  '/block': (ms) => repeatFor(ms, plantedHotSpot),
  '/open': (count) => Array.from({ length: count }, () => openSync(import.meta.filename)).length,
  '/collect': () => globalThis.gc(),
  '/exit': () => setTimeout(() => process.exit(), 10) && '',
  '/fork': (percent) =>
    new Promise((resolve) => {
      const child = spawn(process.execPath, [import.meta.filename, String(percent / 100)]);
      child.stdout.once('data', (line) => resolve(line.toString()));
    }),
  // Equal times in each owner, and a function that runs only when many are in progress.
  '/work': async () => {
    inProgress++;
    await new Promise((resolve) => setTimeout(resolve, 300));
    if (inProgress-- > 3) repeatFor(20, plantedHotSpot);
    repeatFor(5, encodeRows);
    repeatFor(5, { '<img src=x>': () => gzipSync(text) }['<img src=x>']);
    repeatFor(5, () => readFileSync(import.meta.filename));
  },
};

const server = createServer(async (request, response) => {
  const [path, amount] = request.url.split('?');
  const login = Buffer.from(request.headers.authorization?.slice(6) ?? '', 'base64').toString();
  if (path === '/metrics' && login !== (process.env.LOGIN ?? '')) return response.writeHead(401).end();
  response.end(String((await ROUTES[path]?.(Number(amount))) ?? ''));
}).listen(port, '127.0.0.1', () => console.log(`${server.address().port} ${process.pid}`));

process.stdin.resume().on('close', () => process.exit());
