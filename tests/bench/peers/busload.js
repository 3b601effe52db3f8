import { expect, journey } from 'busload';
import { flow, settings, thinkMs } from './flows.js';

export default journey('bench', ({ page, step, think }) =>
  flow({
    page,
    step,
    url: settings.url,
    think: () => think(thinkMs()),
    shown: (locator) => expect(locator).toBeVisible(),
  }),
);
