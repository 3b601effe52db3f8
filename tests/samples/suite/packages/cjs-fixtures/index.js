exports.test = require('./lib/token').test;
