// How each tool reads a known delay in the server.
import { journeyOf, Project } from '../support/cli.ts';
import { startFixture } from '../support/fixture.ts';
import { startSite } from '../support/site.ts';
import { FRAME_PAGE, WAITS, waitsJourney, waitsPage } from '../support/waits.ts';
import { busload, playwright, rivals, runTool } from './tools.ts';

const DELAYS = [100, 300, 700];
const VISITS = '5';

/** The page's way of calling the fixture's `test.echo`, over a socket that it opens as it loads. */
function echoPage(url: string): string {
  const call = `new Promise((resolve) => {
    socket.onmessage = ({ data }) => data.includes('updated') && resolve();
    socket.send(JSON.stringify({ msg: 'method', id: '1', method: 'test.echo', params: [1] }));
  })`;
  return `${waitsPage(call)}<script>
    go.hidden = true;
    const socket = new WebSocket('${url.replace('http', 'ws')}/websocket');
    socket.onopen = () => socket.send('{"msg":"connect","version":"1","support":["1"]}');
    socket.onmessage = () => (go.hidden = false);
  </script>`;
}

async function everyWait(delayMs: number, variant: string): Promise<Record<string, number>> {
  const app = await startFixture(['--delay', `test.echo=${delayMs}`]);
  const site = await startSite({ '/waits': echoPage(app.url), '/frame': FRAME_PAGE });
  const body = waitsJourney({
    query: variant === 'still' ? '' : 'ticking',
    framedIn: variant === 'frame' ? `http://localhost:${site.port}` : '',
  });
  const folder = new Project({ 'j.ts': journeyOf(body) });
  try {
    const { steps, ddp } = (await folder.run('j.ts', '--url', site.url, '--visits', VISITS)).summary;
    const medians = Object.keys(WAITS).map((name) => [name, steps[name]!.response.p50]);
    return Object.fromEntries([...medians, ['DDP method', ddp!.methods['test.echo']!.duration.p50]]);
  } finally {
    folder.remove();
    site.stop();
    await app.stop();
  }
}

export async function main(): Promise<void> {
  const byWait: Record<string, Record<string, number>> = {};
  for (const delayMs of DELAYS) {
    const variants = ['still', 'ticking', 'frame'];
    const readings = await Promise.all(variants.map((variant) => everyWait(delayMs, variant)));
    readings.forEach((reading, index) => {
      for (const [name, median] of Object.entries(reading))
        (byWait[name] ??= {})[`${delayMs} ${variants[index]}`] = median;
    });
  }
  console.log("busload's median, in ms, by kind of wait:");
  console.table(byWait);

  const byTool: Record<string, Record<string, number>> = {};
  for (const tool of [busload(), playwright, ...rivals]) {
    for (const delayMs of DELAYS) {
      const { medianMs } = await runTool(tool, { users: 2, visits: 4, thinkMs: 50, delayMs });
      (byTool[tool.name] ??= {})[`${delayMs} ms`] = Math.round(medianMs);
    }
  }
  console.log("Each tool's median for the survey's Next step:");
  console.table(byTool);
}
