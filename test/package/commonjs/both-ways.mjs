// Loads each entry point with `import` and with `require`, and makes one app of both.
import assert from 'node:assert/strict';
import * as ferrule from 'ferrule';
import * as apps from 'ferrule/apps';
import * as openapi from 'ferrule/openapi';
import * as redis from 'ferrule/redis';
import * as search from 'ferrule/search';
import * as skills from 'ferrule/skills';
import * as testing from 'ferrule/testing';
import required from './required.cjs';

for (const [index, imported] of [ferrule, testing, redis, apps, search, skills, openapi].entries())
  for (const name of Object.keys(imported))
    assert.equal(required[index][name], imported[name], `${name} is two things`);

const [{ Service, Tool, ToolError }] = required;

class Door {
  open() {
    throw new ToolError('Locked');
  }
}
Reflect.decorate([Tool(), Reflect.metadata('design:paramtypes', [])], Door.prototype, 'open', {
  ...Object.getOwnPropertyDescriptor(Door.prototype, 'open'),
});
Service()(Door);

class AppModule {}
ferrule.Module({ providers: [Door] })(AppModule);

// Masking lets only a ToolError's message through.
testing.createTestApp(AppModule, { maskErrors: true }).then(async (app) => {
  assert.deepEqual((await app.callTool('open')).content, [{ type: 'text', text: 'Locked' }]);
  await app.close();
  console.log('One copy');
});
