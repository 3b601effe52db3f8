import { expect, test } from '@playwright/test';
import { flow, settings, think } from './flows.js';

const common = { url: settings.url, think, shown: (locator) => expect(locator).toBeVisible() };

test('with steps', ({ page }) => flow({ ...common, page, step: (name, body) => test.step(name, body) }));

test('without steps', ({ page }) => flow({ ...common, page, step: (_, body) => body() }));
