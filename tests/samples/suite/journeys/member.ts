import { expect, journey } from 'busload';

export default journey(
  'member',
  async ({ page, step, think, person, data, random }) => {
    await think('1h');
    await person.type(page.getByLabel('Name'), data.name);
    await step('send', async () => {
      await page.getByRole('button').click();
      await expect(page.getByRole('status')).toHaveText('Thanks, Grace');
    });
    await page.request.get(`/log?account=journey&event=${random.int(7, 7)}`);
  },
  { login: ({ page }) => page.goto('/') },
);
