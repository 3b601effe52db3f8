// Do more workers help the bundled survey app, with oplog tailing and without?
// npx busload sweep --config journeys/scaling/busload.config.ts
import { defineConfig } from 'busload';

const PORT = 4848;

export default defineConfig({
  url: `http://127.0.0.1:${PORT}`,
  scenarios: { crowd: { journey: 'crowd.ts' } },
  load: { ramp: '3s', duration: '14s' },
  warmup: '4s',
  sweep: { matrix: { users: [50, 300], workers: [1, 2], oplog: [true, false] } },
  server: ({ workers, oplog }) => ({
    command: `node ../../dist/fixtures/survey/server/main.js --port ${PORT} --workers ${workers} --observe ${oplog ? 'oplog' : 'poll'}`,
  }),
});
