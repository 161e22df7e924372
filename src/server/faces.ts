// The three things that a process can be to whoever is at the other end of its connection.
import type { Component } from '../acp/pipeline/component.js';
import { type ChainSettings, RunningChain } from '../acp/pipeline/conductor.js';
import { ACP_DIALECT, proxyInitializeSpelling, type Spelling, unwrapping, wrapping } from '../acp/pipeline/envelope.js';
import { negotiating } from '../acp/pipeline/negotiation.js';
import { ErrorCode, RpcError } from '../api/errors.js';
import { valueAt } from '../util/json.js';
import { McpConnection, mcpDialect } from '../mcp/connection.js';
import type { Peer } from '../rpc/peer.js';
import { deadEnd, type Port, through } from '../rpc/port.js';
import type { App } from './app.js';

/** What answers on a connection. */
export interface Serving {
  /** Refuses new work, and ends the requests that would stay open for ever. */
  drain?(): Promise<void>;
  close(): Promise<void>;
}

/** Sets a peer's handler and dialect. `fail` reports that it cannot go on. */
export type Face = (peer: Peer, fail: (error: RpcError) => void) => Serving;

/** An MCP server. */
export function mcpFace({ mcp }: App): Face {
  return (peer) => {
    const connection = new McpConnection(mcp, peer);
    peer.dialect = mcpDialect(() => connection.version);
    peer.handler = connection;
    return { drain: () => mcp.drain(), close: () => connection.close() };
  };
}

/** An ACP agent, which the last of the components is. */
export function agentFace(components: readonly Component[], settings: ChainSettings): Face {
  return (peer, fail) => {
    const chain = new RunningChain(components, { client: peer, agent: deadEnd(), fail }, settings);
    peer.dialect = ACP_DIALECT;
    peer.handler = negotiating(chain.fromClient);
    return chain;
  };
}

/** An ACP proxy, which answers in whichever spelling initializes it. */
export function proxyFace(components: readonly Component[], settings: ChainSettings): Face {
  return (peer, fail) => {
    let spelling: Spelling = 'proxy';
    const chain = new RunningChain(components, { client: peer, agent: wrapping(peer, () => spelling), fail }, settings);
    const request: Port['request'] = (method, params, exchange) => {
      if (method === 'initialize') return exchange.reject(notAnAgent());
      const given = proxyInitializeSpelling(method);
      spelling = given ?? spelling;
      chain.fromClient.request(given ? 'initialize' : method, params, exchange);
    };
    peer.dialect = ACP_DIALECT;
    peer.handler = unwrapping(through(chain.fromClient, { request }), chain.fromAgent, () => peer.pressure());
    return chain;
  };
}

function notAnAgent(): RpcError {
  const message =
    'This is an ACP proxy, and no agent. Run it under a conductor, or give it an agent, as server.wrap(agent) and `ferrule run FILE -- AGENT` do.';
  return new RpcError(ErrorCode.invalidRequest, message);
}

/** A proxy if the first request is a conductor's, and otherwise an MCP server. */
export function eitherFace(mcp: Face, proxy: Face): Face {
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
    return { drain: async () => serving.drain?.(), close: () => serving.close() };
  };
}
