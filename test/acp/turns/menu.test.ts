import {
  Command,
  ConfigOption,
  createAgent,
  createConductor,
  createServer,
  OnSession,
  OnTurn,
  Service,
  UseGuards,
} from 'ferrule';
import { describe, expect, test } from 'vitest';
import { V1, V2 } from '../../support/acp-messages.js';
import { memoryLogger } from '../../support/logger.js';
import { moduleOf } from '../../support/modules.js';
import { openClient, withRawAgent } from '../../support/raw-acp.js';
import { proxied } from '../../support/turns.js';
import { gate } from '../../support/waiting.js';

@Service()
class Commands {
  @Command({ description: 'Review', hint: 'what for' })
  review(rest: string, _ctx: any, next: any) {
    return next(`Review: ${rest}`);
  }

  @Command({ name: 'say-it', description: 'Repeat' })
  repeat(rest: string) {
    return `[${rest}]`;
  }
}

@Service({ scope: 'session' })
class Tone {
  @ConfigOption({ name: 'Tone', description: 'How to speak', values: ['plain', { value: 'loud', name: 'LOUD' }] })
  tone = 'plain';

  @Command({ name: 'tone', description: 'Show or set the tone' })
  command(rest: string) {
    return (this.tone = rest || this.tone);
  }
}

@Service()
class Nobody {
  canActivate() {
    return false;
  }
}

function behind(providers: any[], greeting: any, logger = memoryLogger()) {
  const proxies = [createServer(moduleOf(providers), { logger })];
  return withRawAgent(greeting, { around: (agent) => createConductor({ proxies, agent, logger }) });
}

describe.each([1, 2] as const)('in v%i', (protocolVersion) => {
  const greeting = protocolVersion === 1 ? V1 : V2;
  const idOf = (option: any) => option.configId ?? option.id;
  /** The names of the commands that an editor would show now. */
  const commandsOf = ({ response, updates }: any) =>
    [response, ...updates]
      .findLast(({ availableCommands }) => availableCommands)
      ?.availableCommands.map(({ name }: any) => name);

  describe('@Command', () => {
    test.each([
      ['/say-it', '[]'],
      ['  /say-it   two  words \n', '[two  words]'],
      ['/say-it\nline one\nline two', '[line one\nline two]'],
      ['/review races', 'Review: races'],
      ['/say-itself', '/say-itself'],
      ['/compact now', '/compact now'],
      ['please /say-it', 'please /say-it'],
    ])('%j gives %j', async (typed, text) => {
      const chain = await proxied([Commands], { protocolVersion });
      expect(await chain.prompt(typed)).toEqual({ stopReason: 'end_turn', text });
      expect(chain.lines).toEqual([]);
    });

    test('keeps the files that the user attached', async () => {
      const link = { type: 'resource_link', name: 'a.ts', uri: 'file:///a.ts' } as const;
      const chain = await proxied([Commands], { protocolVersion });
      await chain.prompt(['/review', link, 'closely']);
      expect(chain.sentOn('session/prompt')[0].prompt).toEqual([{ type: 'text', text: 'Review: closely' }, link]);
    });

    test('only the editor’s text is one, and what it sends on meets every rule', async () => {
      @Service()
      class Injector {
        @OnTurn()
        turn([{ text }]: any, _ctx: any, next: any) {
          return next(`/say-it ${text}`);
        }
      }
      const chain = await proxied([Injector, Commands], { protocolVersion });
      await chain.prompt('a');
      await chain.prompt('/review b');
      expect(chain.heard()).toEqual(['/say-it a', '/say-it Review: b']);
    });

    test('is listed beside the agent’s own, whenever those are listed', async () => {
      const { agent, client } = await behind([Commands], greeting);
      const list = (...names: string[]) =>
        agent.update('s', {
          sessionUpdate: 'available_commands_update',
          availableCommands: names.map((name) => ({ name, description: name })),
        });
      const opening = client.newSession();
      const { id } = await agent.next('session/new');
      list('early');
      agent.send({ id, result: { sessionId: 's' } });
      const session = await opening;
      await agent.request('_flush', { sessionId: 's' });
      expect(commandsOf(session)).toEqual(['early', 'review', 'say-it']);
      list('review', 'late');
      await agent.request('_flush', { sessionId: 's' });
      expect(commandsOf(session)).toEqual(['late', 'review', 'say-it']);
    });

    test('that a guard refuses is neither listed nor run', async () => {
      @Service()
      class Secret {
        @Command({ description: 'Wipe' })
        @UseGuards(Nobody)
        wipe() {
          return 'Wiped.';
        }
      }
      const chain = await proxied([Commands, Secret], { protocolVersion });
      const session = await chain.newSession();
      await expect(chain.prompt('/wipe')).rejects.toThrow('not allowed');
      expect([commandsOf(session), chain.heard()]).toEqual([['review', 'say-it'], []]);
    });
  });

  describe('@ConfigOption', () => {
    test('is shown, sets its property in one session, and never reaches the agent', async () => {
      const chain = await proxied([Tone], { protocolVersion });
      const { response } = await chain.newSession();
      expect(response.configOptions).toEqual([
        {
          [protocolVersion === 1 ? 'id' : 'configId']: 'tone',
          name: 'Tone',
          description: 'How to speak',
          type: 'select',
          currentValue: 'plain',
          options: [
            { value: 'plain', name: 'plain' },
            { value: 'loud', name: 'LOUD' },
          ],
        },
      ]);
      expect(await chain.setOption('tone', 'loud')).toEqual({ tone: 'loud' });
      await expect(chain.setOption('tone', 'shrill')).rejects.toThrow('takes one of "plain", "loud", and not "shrill"');
      expect((await chain.prompt('/tone')).text).toBe('loud');
      await chain.newSession();
      expect((await chain.prompt('/tone')).text).toBe('plain');
      expect([chain.sentOn('session/set_config_option'), chain.lines]).toEqual([[], []]);
    });

    test('tells the editor when the class sets it, and takes only its values', async () => {
      const chain = await proxied([Tone], { protocolVersion });
      await chain.prompt('/tone loud');
      expect(chain.shown('config_option_update')).toMatchObject([{ configOptions: [{ currentValue: 'loud' }] }]);
      await expect(chain.prompt('/tone shrill')).rejects.toThrow('Tone.tone cannot be "shrill"');
    });

    test('stands beside the agent’s options wherever those appear', async () => {
      const model = (currentValue: string) => ({
        id: 'model',
        configId: 'model',
        name: 'Model',
        type: 'select',
        currentValue,
        options: [],
      });
      const values = (options: any[]) => options.map((option) => `${idOf(option)}=${option.currentValue}`);
      const { agent, client } = await behind([Tone], greeting);
      const [session] = await Promise.all([
        client.newSession(),
        agent.answer('session/new', { sessionId: 's', configOptions: [model('a')] }),
      ]);
      const set = async (configId: string, value: string) =>
        values((await client.request('session/set_config_option', { sessionId: 's', configId, value })).configOptions);
      expect(values(session.response.configOptions!)).toEqual(['model=a', 'tone=plain']);
      expect(await set('tone', 'loud')).toEqual(['model=a', 'tone=loud']);
      void agent.answer('session/set_config_option', { configOptions: [model('b')] });
      expect(await set('model', 'b')).toEqual(['model=b', 'tone=loud']);
      agent.update('s', { sessionUpdate: 'config_option_update', configOptions: [model('c')] });
      await agent.request('_flush', { sessionId: 's' });
      expect(values((session.updates.at(-1) as any).configOptions)).toEqual(['model=c', 'tone=loud']);
    });

    test('works in an agent', async () => {
      const client = await openClient(createAgent(moduleOf([Tone])), { protocolVersion });
      const session = await client.newSession();
      await client.request('session/set_config_option', { sessionId: session.id, configId: 'tone', value: 'loud' });
      expect([await session.prompt('/tone').text(), commandsOf(session)]).toEqual(['loud', ['tone']]);
    });
  });

  describe('@OnSession', () => {
    test('runs for each kind of set-up, once the editor has the id', async () => {
      @Service()
      class Greeter {
        @OnSession()
        async greet(ctx: any) {
          await ctx.say(`${ctx.method} ${ctx.session.id}`);
        }
      }
      const chain = await proxied([Greeter], { protocolVersion, agent: () => undefined });
      const { client } = chain;
      for (const open of [
        () => client.newSession(),
        () => client.forkSession({ sessionId: 'session-1' }),
        () => client.resumeSession({ sessionId: 'kept' }),
        () => client.loadSession({ sessionId: 'stored' }),
      ])
        await (await open()).prompt('go').result;
      expect(chain.shown('agent_message_chunk').map(({ content }) => content.text)).toEqual([
        'session/new session-1',
        'session/fork session-2',
        'session/resume kept',
        `session/${protocolVersion === 1 ? 'load' : 'resume'} stored`,
      ]);
    });

    test('holds the first prompt back, may ask meanwhile, and is tried again if it fails', async () => {
      const go = gate();
      const events: string[] = [];
      @Service({ scope: 'session' })
      class Slow {
        @OnSession()
        async prepare(ctx: any) {
          await go;
          events.push(`asked: ${await ctx.confirm('Trust this folder?')}`);
          if (events.length === 1) throw new Error('No network');
        }
      }
      const chain = await proxied([Slow], {
        protocolVersion,
        permissions: 'allow',
        agent: () => events.push('prompted'),
      });
      const turn = (await chain.newSession()).prompt('go');
      go.open();
      await turn.result;
      await chain.prompt('more');
      expect(events).toEqual(['asked: true', 'asked: true', 'prompted', 'prompted']);
      expect(chain.lines).toEqual(['Slow.prepare failed: No network']);
    });

    test('that keeps failing keeps every prompt from the agent', async () => {
      @Service()
      class Broken {
        @OnSession()
        prepare() {
          throw new Error('No rules file');
        }
      }
      const chain = await proxied([Broken], { protocolVersion });
      for (let round = 0; round < 2; round++) await expect(chain.prompt('go')).rejects.toThrow('No rules file');
      expect(chain.heard()).toEqual([]);
    });
  });
});

test('a v1 agent’s modes stay within reach, since an editor that has options hides them', async () => {
  const { agent, client } = await behind([Tone], V1);
  const availableModes = ['ask', 'auto'].map((id) => ({ id, name: id }));
  const [session] = await Promise.all([
    client.newSession(),
    agent.answer('session/new', { sessionId: 's', modes: { currentModeId: 'ask', availableModes } }),
  ]);
  expect(session.response.configOptions).toMatchObject([{ id: 'agent-mode', currentValue: 'ask' }, { id: 'tone' }]);
  const [{ configOptions }, params] = await Promise.all([
    client.request('session/set_config_option', { sessionId: 's', configId: 'agent-mode', value: 'auto' }),
    agent.answer('session/set_mode', {}),
  ]);
  expect([configOptions[0].currentValue, params]).toEqual(['auto', { sessionId: 's', modeId: 'auto' }]);
});

test('an option that hides one of the agent’s is logged', async () => {
  const logger = memoryLogger();
  const { agent, client } = await behind([Tone], V1, logger);
  const configOptions = [{ id: 'tone', name: 'Theirs', type: 'select', currentValue: 'a', options: [] }];
  const [session] = await Promise.all([
    client.newSession(),
    agent.answer('session/new', { sessionId: 's', configOptions }),
  ]);
  expect(session.response.configOptions).toMatchObject([{ name: 'Tone' }]);
  expect(logger.lines).toEqual([expect.stringContaining('Tone.tone hides the agent\'s own option "tone"')]);
});
