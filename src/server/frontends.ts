// What a process can serve on a connection: an MCP server, an ACP agent or an ACP proxy.
import type { Component } from '../acp/pipeline/component.js';
import { type ChainSettings, RunningChain } from '../acp/pipeline/conductor.js';
import {
  ACP_DIALECT,
  proxyInitializeSpelling,
  reportLosses,
  restoringIds,
  type Spelling,
  unwrapping,
  wrapping,
} from '../acp/pipeline/envelope.js';
import { negotiating } from '../acp/pipeline/negotiation.js';
import type { Auth } from '../api/built-ins.js';
import { ErrorCode, RpcError } from '../api/errors.js';
import { McpConnection, mcpFrontend } from '../mcp/connection.js';
import { deadEnd, type Port, through } from '../rpc/port.js';
import type { Frontend } from '../transport/serve.js';
import { valueAt } from '../util/json.js';
import type { App } from './app.js';

type ChainFrontend = (...connection: Parameters<Frontend>) => RunningChain;

/** An MCP server with a single connection, so that closing the connection drains the whole app. */
export function soleMcpFrontend({ mcp }: App): Frontend {
  const frontend = mcpFrontend((client) => new McpConnection(mcp, client));
  return (peer, fail) => ({ ...frontend(peer, fail), drain: () => mcp.drain() });
}

/** An ACP agent: a row of components, of which the last is the agent itself. `auth` is the caller on the network. */
export function agentFrontend(components: readonly Component[], settings: ChainSettings, auth?: Auth): ChainFrontend {
  return (peer, fail) => {
    const chain = new RunningChain(components, { client: peer, agent: deadEnd(), auth, fail }, settings);
    peer.dialect = ACP_DIALECT;
    peer.handler = negotiating(chain.fromClient);
    reportLosses(peer, 'sent', (loss) => chain.lose(loss));
    return chain;
  };
}

/** An ACP proxy, which answers in whichever spelling initializes it. */
export function proxyFrontend(components: readonly Component[], settings: ChainSettings, auth?: Auth): ChainFrontend {
  return (peer, fail) => {
    let spelling: Spelling = 'proxy';
    const chain = new RunningChain(
      components,
      { client: peer, agent: wrapping(peer, () => spelling), auth, fail },
      settings,
    );
    const request: Port['request'] = (method, params, exchange) => {
      if (method === 'initialize') return exchange.reject(notAnAgent());
      const given = proxyInitializeSpelling(method);
      spelling = given ?? spelling;
      chain.fromClient.request(given ? 'initialize' : method, params, exchange);
    };
    peer.dialect = ACP_DIALECT;
    const pressure = () => peer.pressure() ?? chain.fromAgent.pressure();
    peer.handler = unwrapping(through(chain.fromClient, { request }), restoringIds(peer, chain.fromAgent), pressure);
    reportLosses(peer, 'sent', (loss) => chain.lose(loss));
    return chain;
  };
}

function notAnAgent(): RpcError {
  const message =
    'This is an ACP proxy, and no agent. Run it under a conductor, or give it an agent, as server.wrap(agent) and `ferrule run FILE -- AGENT` do.';
  return new RpcError(ErrorCode.invalidRequest, message);
}

/** A proxy if the first request is a conductor's, and otherwise an MCP server. */
export function eitherFrontend(mcp: Frontend, proxy: Frontend): Frontend {
  return (peer, fail) => {
    let serving = mcp(peer, fail);
    const asMcp = peer.handler;
    peer.handler = through(asMcp, {
      request(method, params, exchange) {
        // Only ACP's versions are numbers.
        if (method === 'initialize' && typeof valueAt(params, 'protocolVersion') === 'number')
          return exchange.reject(notAnAgent());
        if (proxyInitializeSpelling(method)) serving = proxy(peer, fail);
        else peer.handler = asMcp;
        peer.handler.request(method, params, exchange);
      },
    });
    return { drain: async () => serving.drain?.(), close: (deadline) => serving.close(deadline) };
  };
}
