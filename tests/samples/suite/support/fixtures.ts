import { expect as baseExpect, mergeTests, request, test as base } from '@playwright/test';
import { test as packaged } from 'cjs-fixtures';
import { FormPage } from './form-page';

const own = base.extend({
  plan: ['free', { option: true }],
  account: [
    async ({}, use, { parallelIndex, project }) => {
      const api = await request.newContext({ baseURL: project.use.baseURL });
      const account = `user${parallelIndex}`;
      const tell = (event: string) => api.get('/log', { params: { account, event } });
      await tell('account up');
      await use({ name: account, tell });
      await tell('account down');
      await api.dispose();
    },
    { scope: 'worker' },
  ],
  audit: [
    async ({ account }, use, info) => {
      await account.tell('audit up');
      await use();
      await account.tell(`audit down ${info.status}`);
    },
    { auto: true },
  ],
  page: async ({ page }, use) => {
    await page.addInitScript('window.wrapped = true');
    await use(page);
  },
  form: async ({ page /* , context */ }, use) => use(new FormPage(page)),
});

export const test = mergeTests(own, packaged);
export const expect = baseExpect.extend({
  toBeEven: (value: number) => ({ pass: value % 2 === 0, message: () => `${value} is odd` }),
});
