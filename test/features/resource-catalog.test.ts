import { join } from 'node:path';
import { McpServer } from '@modelcontextprotocol/server';
import { mount, ResourceCatalog, Service } from 'ferrule';
import { toolSearch } from 'ferrule/search';
import { skills } from 'ferrule/skills';
import { expect, test } from 'vitest';
import { listen, start } from '../support/apps.js';
import { folderWith } from '../support/folders.js';
import { MODERN } from '../support/mcp-messages.js';
import type { ModuleLike } from '../support/modules.js';
import { officialClient } from '../support/official-client.js';
import { viewer } from './apps/pages.js';

@Service()
class Notes {
  constructor(readonly catalog: ResourceCatalog) {}
}

const someSkills = () => skills(join(folderWith({ 'a/SKILL.md': '---\nname: a\ndescription: A\n---\n' }), 'a'));
const server = () => new McpServer({ name: 'empty', version: '1' });

test.each<[string, () => ModuleLike, string[]]>([
  ['a ResourceCatalog', () => [Notes], ['resources']],
  ['a view', () => [viewer()], ['resources', 'tools', 'io.modelcontextprotocol/ui']],
  ['skills', () => ({ imports: [someSkills()] }), ['resources', 'io.modelcontextprotocol/skills']],
  ['tool search', () => ({ imports: [toolSearch()] }), ['tools']],
  ['a mount', () => ({ imports: [mount({ server })] }), ['prompts', 'resources', 'tools']],
])('an app with %s declares only what it can have', async (_what, module, declared) => {
  const client = await officialClient((await listen(module())).url, MODERN);
  const { logging, completions, extensions = {}, ...lists } = client.getServerCapabilities()!;
  expect([...Object.keys(lists).sort(), ...Object.keys(extensions)]).toEqual(declared);
});

test('a ResourceCatalog adds a resource, and refuses a tool', async () => {
  const app = await start([Notes]);
  const { catalog } = app.get(Notes);
  catalog.add({ kind: 'resource', name: 'a', uri: 'note://a', handler: () => 'Hello' });
  expect((await app.readResource('note://a')).contents).toMatchObject([{ text: 'Hello' }]);
  expect(() => catalog.add({ kind: 'tool', name: 'b', handler: () => '' } as any)).toThrow('Inject Catalog instead');
});
