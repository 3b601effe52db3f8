import { expect } from '@playwright/test';

export const hasHeading = (page) => expect(page.getByRole('heading')).toHaveText('Form');
