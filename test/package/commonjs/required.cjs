module.exports = [
  require('ferrule'),
  require('ferrule/testing'),
  require('ferrule/redis'),
  require('ferrule/apps'),
  require('ferrule/search'),
  require('ferrule/skills'),
  require('ferrule/openapi'),
];
