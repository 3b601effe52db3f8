import { once } from 'node:events';
import { createReadStream, readFileSync, statSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, onTestFinished, test } from 'vitest';
import { WebSocketServer } from 'ws';
import { certify } from '../support/certificate.ts';
import { journeyOf, ROOT } from '../support/cli.ts';
import { CLIENT, liveApp, protocolOf } from '../support/live.ts';
import { said, SAY } from '../support/say.ts';
import { fixture, project, site } from '../support/scratch.ts';

const config = (settings: object) => ({ 'busload.config.ts': `export default ${JSON.stringify(settings)};` });

describe('people', () => {
  test('leave by chance, give up when their patience ends, and are slow throughout', async () => {
    const folder = project({
      ...config({ people: { patience: '1s', speeds: true }, seed: 's' }),
      'j.ts': journeyOf(`${SAY}
        if (visit.id === 1) { await person.leave(0); say('stayed'); await step('form', () => person.leave()); say('unreachable'); }
        if (visit.id === 2) await step('slow', () => page.getByText('Never').waitFor()).catch(() => {});
        await step('thinking is not waiting', async () => {
          const times = [];
          for (const _ of [1, 2]) { const at = performance.now(); await think('1s'); times.push(performance.now() - at); }
          say(...times);
        });`),
    });
    const { summary, output } = await folder.run(
      'j.ts',
      '--url',
      (await site()).url,
      '--users',
      '1',
      '--visits',
      '5',
      '--allow-saturation',
    );
    const [stayed, ...pauses] = said(output);
    expect(summary.visits).toMatchObject({ abandoned: 1, failed: 1, passed: 3 });
    expect(summary.errors).toMatchObject([{ message: expect.stringContaining('patience'), step: 'slow' }]);
    expect(summary.steps.slow!.response.max).toBeGreaterThan(999);
    expect(stayed).toEqual(['stayed']);
    const within = pauses.map(([first, second]) => Math.abs(first - second));
    const between = Math.max(...pauses.map(([first]) => first)) - Math.min(...pauses.map(([first]) => first));
    expect(between).toBeGreaterThan(2 * Math.max(...within));
  });

  test("type key by key, and record a video's start-up delay and stalls", async () => {
    const { url } = await site({
      '/': `<input onkeydown="(window.keys ??= []).push(event.timeStamp)"><video muted preload="none" src="/ride.webm?delay=400"></video><video id="bad" src="/none"></video>`,
      '/ride.webm': (_, response) => {
        // Half comes at once, and the rest only after that half has been played.
        const path = join(ROOT, 'fixtures/survey/public/ride.webm');
        const half = Math.floor(statSync(path).size * 0.6);
        createReadStream(path, { end: half }).pipe(
          response.writeHead(200, { 'Content-Type': 'video/webm' }),
          { end: false },
        );
        setTimeout(() => createReadStream(path, { start: half + 1 }).pipe(response), 3500);
      },
    });
    const body = `${SAY} await page.goto('/');
      await step('type', () => person.type(page.locator('input'), 'Hello there', { wordsPerMinute: 120 }));
      say(await page.locator('input').inputValue(), await page.evaluate(() => keys.at(-1) - keys[0]));
      await step('watch', () => person.watch(page.locator('video').first()), { patience: '2500ms' });
      say(await page.locator('video').first().evaluate((video) => video.ended));
      await person.watch(page.locator('#bad'));`;
    const { summary, output } = await project({ 'j.ts': journeyOf(body) }).run(
      'j.ts',
      '--url',
      url,
      '--seed',
      's',
      '--allow-saturation',
    );
    const [[typed, typingMs], [ended]] = said(output);
    expect([typed, ended]).toEqual(['Hello there', true]);
    expect(typingMs).toBeGreaterThan(600);
    expect(summary.steps.type!.response.max).toBeLessThan(typingMs);
    const { startup, stalls } = summary.video!;
    expect(startup.max).toBeGreaterThan(400);
    expect(startup.max! + (stalls.max ?? 0)).toBeGreaterThan(1500);
    expect(summary.steps.watch!.wall.max).toBeGreaterThan(startup.max! + (stalls.max ?? 0) - 5);
    expect(summary.errors).toMatchObject([
      { message: expect.stringContaining('The video could not be watched') },
    ]);
  });

  test('who return have their cache and storage, and the others have neither', async () => {
    const app = await fixture();
    const body = `await page.goto('/'); await page.getByRole('button', { name: 'Start survey' }).click(); await page.getByText('Page 1').waitFor();`;
    const folder = project({
      ...config({ people: { returning: 0.5 }, load: { users: 2, pace: '3s', duration: '7s' } }),
      'j.ts': journeyOf(body),
    });
    const { summary } = await folder.run('j.ts', '--url', app.url, '--allow-saturation');
    const { returning, requests, started } = await app.stats();
    expect(returning).toBeGreaterThan(0);
    expect(returning).toBeLessThan(started / 2);
    expect(requests['/survey.js']).toBe(started - returning);
    expect(summary.http['GET /survey.js']!.cached).toBe(returning);
  });

  test('can be on a phone with a slow network, whose bandwidth and latency reach WebSockets', async () => {
    const app = await site({
      '/': '<meta name="viewport" content="width=device-width"><button onclick="this.append(1)">Tap</button>',
    });
    new WebSocketServer({ server: app.server }).on('connection', (socket) =>
      socket.on('message', (size) => socket.send(Buffer.alloc(Number(size)))),
    );
    const body = `${SAY} await page.goto('/'); await page.getByRole('button').click(); await page.getByText('Tap1').waitFor();
      say(await page.evaluate(async () => {
        const socket = new WebSocket('ws://' + location.host);
        await new Promise((resolve) => (socket.onopen = resolve));
        const trip = async (size) => { const at = performance.now(); socket.send(size); await new Promise((resolve) => (socket.onmessage = resolve)); return performance.now() - at; };
        return { width: innerWidth, small: await trip(1), large: await trip(50_000) };
      }));`;
    const { summary, output } = await project({
      ...config({ device: 'Pixel 7', network: 'slow-3g' }),
      'j.ts': journeyOf(body),
    }).run('j.ts', '--url', app.url, '--allow-saturation');
    const [[{ width, small, large }]] = said(output);
    expect(width).toBe(412);
    expect(summary.http['GET /']!.duration.min).toBeGreaterThan(390);
    expect(large).toBeGreaterThan(900);
    expect(small).toBeGreaterThan(395);
  });

  test("get no latency on a TLS handshake, which would read as the server's time", async () => {
    const network = { latency: 300, downloadKbps: 9000, uploadKbps: 9000 };
    const folder = project({
      ...config({ network, use: { ignoreHTTPSErrors: true } }),
      'j.ts': journeyOf(`await step('open', () => page.goto('/'));`),
    });
    const { cert, key } = certify(folder.folder);
    const server = createServer({ cert: readFileSync(cert), key: readFileSync(key) }, (_, response) =>
      response.end('Hello'),
    );
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void server.close());
    const { summary } = await folder.run(
      'j.ts',
      '--url',
      `https://127.0.0.1:${(server.address() as any).port}`,
      '--allow-saturation',
    );
    expect(summary.steps.open!.network!.p50).toBeGreaterThan(290);
    expect(summary.steps.open!.server.p50).toBeLessThan(200);
  });

  test("of every kind get a latency once on each call, and it is not the server's time", async () => {
    const save = () => sleep(100);
    const app = await liveApp({
      pages: {
        '/': `${CLIENT}<button onclick="call('save').then(() => this.append('Saved'))">Save</button>
          <button onclick="fetch('/post?delay=100', { method: 'POST' }).then(() => this.append('Posted'))">Post</button>`,
        '/post': '',
      },
      methods: { save },
    });
    const inPage =
      journeyOf(`await page.goto('/'); await page.locator('html[data-live]').waitFor({ state: 'attached' });
      for (const [name, done] of [['Save', 'Saved'], ['Post', 'Posted']])
        await step(name, async () => { await page.getByRole('button', { name }).click(); await page.getByText(done).waitFor(); });`);
    const network = { latency: 300, downloadKbps: 9000, uploadKbps: 9000 };
    const scenarios = {
      browser: { journey: 'page.ts', network },
      light: { journey: 'page.ts', network, engine: 'light' },
      protocol: { journey: 'protocol.ts', network },
    };
    const folder = project({
      ...config({ scenarios }),
      'page.ts': inPage,
      'protocol.ts': protocolOf(`await step('Connect', () => ddp.connect());
        await step('Save', () => ddp.call('save')); await step('Post', () => http.post('/post?delay=100'));`),
    });
    for (const name of Object.keys(scenarios)) {
      const { summary, code, output } = await folder.run(
        name,
        '--url',
        app.url,
        '--users',
        '1',
        '--visits',
        '1',
        '--allow-saturation',
      );
      expect(code, output).toBe(0);
      const { steps, ddp, http } = summary;
      for (const ms of [ddp!.methods.save!.duration.p50!, http['POST /post']!.duration.p50!])
        expect(Math.abs(ms - 400), `${name}: ${ms}`).toBeLessThan(40);
      for (const { server, network } of [steps.Save!, steps.Post!]) {
        expect(Math.abs(server.p50! - 100), `${name}: ${server.p50}`).toBeLessThan(40);
        expect(Math.abs(network!.p50! - 300), `${name}: ${network!.p50}`).toBeLessThan(20);
      }
      expect(steps.Connect?.server.p50 ?? 0).toBeLessThan(60);
    }
  });
});
