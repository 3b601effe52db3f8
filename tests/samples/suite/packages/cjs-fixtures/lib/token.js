const { test } = require('@playwright/test');

let current;
exports.test = test.extend({
  token: async ({}, use) => {
    current = require('node:crypto').randomUUID();
    await use(() => current);
  },
});
