const { test } = require('@playwright/test');

let remembered;
exports.remember = (value) => (remembered = `${test.info().title} ${value}`);
exports.recall = () => remembered;
