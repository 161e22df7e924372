// The three kinds of mounted server, each as transports for the official client.
import { InMemoryTransport, type JSONRPCMessage, type Transport } from '@modelcontextprotocol/client';
import { getDefaultEnvironment } from '@modelcontextprotocol/client/stdio';
import { toWireJson } from '../../util/json.js';
import type { Settings } from '../../common/settings.js';
import { isRequestId } from '../../rpc/dialect.js';
import { Child } from '../../transport/child.js';
import { type Command, commandName, toSpec } from '../../transport/command.js';
import type { Approach, Channel, Source } from './channel.js';
import { urlApproaches } from './http/approaches.js';
import type { MountOptions, ServerFactory } from './options.js';

/** It is long, since a server with one thread answers nothing while a tool computes. */
const STALL_MS = 10 * 60_000;

/**
 * A transport to a child process. The official one would leave the child's own children running, and has no limit on a
 * message's size.
 */
class ChildChannel implements Channel, Transport {
  readonly transport = this;
  ending: string | undefined;
  onclose: Transport['onclose'];
  onerror: Transport['onerror'];
  onmessage: Transport['onmessage'];

  constructor(private readonly child: Child) {}

  start(): Promise<void> {
    this.child.link.open({
      text: (text) => {
        try {
          this.onmessage?.(JSON.parse(text) as JSONRPCMessage);
        } catch (error) {
          this.onerror?.(error as Error);
        }
      },
      tooLong: (error, { id, method }) => {
        this.onerror?.(error);
        if (method === undefined && isRequestId(id))
          this.onmessage?.({ jsonrpc: '2.0', id, error: error.toJSON() as never });
      },
      pressure: () => undefined,
      end: () => void this.child.close(),
    });
    void this.child.ended.then((how) => {
      this.ending = how;
      this.onclose?.();
    });
    return Promise.resolve();
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.child.link.send(toWireJson(message));
    await this.child.link.pressure();
  }

  close(): Promise<void> {
    return this.child.close();
  }
}

function commandApproaches(command: Command, { limits }: Settings): Approach[] {
  const spec = toSpec(command);
  const open = () => {
    // As in any MCP host, the server gets none of this process's secrets.
    const withheld = Object.fromEntries(Object.keys(process.env).map((name) => [name, undefined]));
    return new ChildChannel(
      new Child({ ...spec, env: { ...withheld, ...getDefaultEnvironment(), ...spec.env } }, limits),
    );
  };
  // Some servers exit on any request before `initialize`, and must be started again.
  return [
    { negotiation: 'auto', open },
    { negotiation: 'legacy', open },
  ];
}

function factoryApproach(factory: ServerFactory): Approach {
  return {
    // Every version of the official SDK speaks the `initialize` revisions.
    negotiation: 'legacy',
    async open() {
      const server = await factory({ era: 'legacy' });
      const [transport, serverEnd] = InMemoryTransport.createLinkedPair();
      await server.connect(serverEnd as never);
      return { transport, close: () => server.close() };
    },
  };
}

/** The source that a mount's options name. */
export function sourceOf(options: MountOptions, settings: Settings): Source {
  const { server, command = '', stallMs = STALL_MS } = options;
  if (server) return { kind: 'factory', name: server.name || 'server', approaches: [factoryApproach(server)], stallMs };
  if (!options.url)
    return {
      kind: 'command',
      name: commandName(toSpec(command)),
      approaches: commandApproaches(command, settings),
      stallMs,
    };
  const url = new URL(options.url);
  return { kind: 'url', name: url.host, url, approaches: urlApproaches(url, options), stallMs };
}
