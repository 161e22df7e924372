import { createAgent, createConductor, createServer, OnRequest, Permission, Service } from 'ferrule';
import { describe, expect, test } from 'vitest';
import { V1, V2 } from '../../support/acp-messages.js';
import { namedModule } from '../../support/modules.js';
import { drive, openClient, withRawAgent } from '../../support/raw-acp.js';
import { program } from '../commands.js';
import { named } from '../fixtures/modules.js';

@Service()
class OnlyV1 {
  @OnRequest('session/request_permission')
  review(params: any) {
    return Permission.reject(params);
  }
}

@Service()
class OnlyV2 {
  @OnRequest('session/request_permission', { protocol: 'acp2' })
  review(params: any) {
    return Permission.reject(params) as any;
  }
}

describe('versions', () => {
  const chainOf = (...modules: any[]) =>
    createConductor({ proxies: modules.map((module) => createServer(module)), agent: createAgent(named('lab')) });

  test('a module that speaks neither is a boot error', () => {
    expect(() => createServer(namedModule('neither', OnlyV1, OnlyV2))).toThrow(/OnlyV1.*OnlyV2.*speaks neither/s);
  });

  test('a chain settles on the newest that all its modules speak', async () => {
    const versionOf = async (...modules: any[]) =>
      (await openClient(chainOf(...modules), { protocolVersion: 2 })).protocolVersion;
    expect(await versionOf(named('tools'), namedModule('new', OnlyV2))).toBe(2);
    expect(await versionOf(named('tools'), namedModule('old', OnlyV1))).toBe(1);
    await expect(versionOf(namedModule('new', OnlyV2), namedModule('old', OnlyV1))).rejects.toMatchObject({
      code: -32022,
      message: expect.stringMatching(/"new" does not speak: OnlyV2/),
    });
  });

  test('a child proxy settles too, and a client from the future gets a version that exists', async () => {
    const editor = drive(program({ proxies: ['census', program({ proxy: 'async' })], agent: 'lab' }));
    const { result } = await editor.request('initialize', { protocolVersion: 9, info: V2.info });
    expect(result).toMatchObject({ protocolVersion: 1, agentInfo: { name: 'lab' } });
  });

  test('two proxies with no version in common are both named', async () => {
    const proxies = [createServer(namedModule('old', OnlyV1)), createServer(namedModule('new', OnlyV2))];
    const connecting = openClient(createConductor({ proxies, agent: program({ agent: 'lab' }) }), {
      protocolVersion: 2,
    });
    await expect(connecting).rejects.toThrow(/version 2, which "old" does not speak.*version 1, which "new" does not/);
  });

  test('an agent that answers v2 with v1 is followed, unless a rule would not hold', async () => {
    expect((await withRawAgent(V1, { protocolVersion: 2 })).client.protocolVersion).toBe(1);
    const around = (agent: string[]) => createConductor({ proxies: [createServer(namedModule('new', OnlyV2))], agent });
    await expect(withRawAgent(V1, { protocolVersion: 2, around })).rejects.toThrow(
      'The agent answered with ACP version 1',
    );
  });

  test('a client module with only v2 handlers asks for v2', async () => {
    expect((await openClient(chainOf(), { module: namedModule('editor', OnlyV2) })).protocolVersion).toBe(2);
  });

  test('after a refused initialize nothing passes', async () => {
    const conductor = drive(program({ proxy: 'async' }));
    expect((await conductor.request('proxy/initialize', { protocolVersion: 2 })).error.code).toBe(-32022);
    conductor.notify('_event', {});
    expect((await conductor.request('session/new', { cwd: '/', mcpServers: [] })).error.code).toBe(-32022);
    expect(conductor.seen).toHaveLength(2);
  });
});
