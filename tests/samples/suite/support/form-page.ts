import { expect, test, type Page } from '@playwright/test';

function step(method: Function, context: ClassMethodDecoratorContext) {
  return function (this: unknown, ...args: unknown[]) {
    return test.step(String(context.name), () => method.apply(this, args), { box: true });
  };
}

export class FormPage {
  readonly name = this.page.getByLabel('Name');

  constructor(private readonly page: Page) {}

  @step
  async send(name: string) {
    await this.name.fill(name);
    await this.page.locator('form').getByTestId('send').click();
    await expect(this.page.getByRole('status')).toHaveText(`Thanks, ${name}`);
  }
}
