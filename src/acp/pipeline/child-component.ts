import { ErrorCode, RpcError } from '../../api/errors.js';
import { MAX_TIMER_MS } from '../../common/limits.js';
import type { Peer, PeerSettings } from '../../rpc/peer.js';
import { deadEnd, type Port, through } from '../../rpc/port.js';
import { type Command, commandName, toSpec } from '../../transport/command.js';
import { peerOn } from '../../transport/link.js';
import { msUntil, within } from '../../util/awaitable.js';
import type { Component, Neighbours, Running } from './component.js';
import {
  ACP_DIALECT,
  forwardingFault,
  reportLosses,
  restoringIds,
  type Spelling,
  unwrapping,
  wrapping,
} from './envelope.js';

const NOISE_SHOWN = 200;
/** A proxy may spend all of `limits.shutdownMs` on its open requests, and needs this much more to stop its services. */
const PROXY_STOP_MS = 1000;

function childComponent(
  command: Command,
  role: string,
  settings: PeerSettings,
  attach: (peer: Peer, neighbours: Neighbours, name: string) => Omit<Running, 'close'>,
): Component {
  const spec = toSpec(command);
  const name = commandName(spec);
  return {
    name,
    async start(neighbours) {
      const { Child } = await import('../../transport/child.js');
      const { limits } = settings;
      const shutdownMs = Math.min(limits.shutdownMs + (role === 'proxy' ? PROXY_STOP_MS : 0), MAX_TIMER_MS);
      const child = new Child(spec, { ...limits, shutdownMs });
      let isClosing = false;
      const peer = peerOn(child.link, ACP_DIALECT, settings, {
        // A child that has closed its stdout can no longer answer, so it is ended.
        onEnd: () => void child.close(),
        onNoise: (text) =>
          settings.logger.warn({}, `Skipped a line from ${name} that is no message: ${text.slice(0, NOISE_SHOWN)}`),
      });
      reportLosses(peer, 'received', (loss) => neighbours.lose(loss));
      const ended = child.ended.then((how) => {
        const error = new RpcError(ErrorCode.internalError, `The ${role} "${name}" ${isClosing ? 'was closed' : how}`, {
          component: name,
        });
        peer.end(error);
        peer.abandon(error);
        if (!isClosing) neighbours.fail(error);
      });
      return {
        ...attach(peer, neighbours, name),
        async close(deadline = performance.now() + limits.shutdownMs) {
          isClosing = true;
          // A child that cannot write cannot end, so the client's pace counts only until the deadline.
          void within(msUntil(deadline), ended).then(() => child.link.stopPausing());
          await Promise.all([child.close(), ended]);
        },
      };
    },
  };
}

/** An agent that is a child process. */
export function childAgent(command: Command, settings: PeerSettings): Component {
  const agent = childComponent(command, 'agent', settings, (peer, { client }) => {
    peer.handler = restoringIds(peer, client);
    return { fromClient: peer, fromAgent: deadEnd() };
  });
  return { ...agent, command: toSpec(command) };
}

/** A proxy that is a child process. Unless `forced` says which spelling it takes, the current one is tried first. */
export function childProxy(command: Command, settings: PeerSettings, forced?: Spelling): Component {
  return childComponent(command, 'proxy', settings, (peer, { client, agent }, name) => {
    let spelling = forced ?? 'proxy';
    let hasForwarded = false;
    const onward: Port = through(agent, {
      request(method, params, exchange) {
        hasForwarded = true;
        agent.request(method, params, exchange);
      },
    });
    // Only a slow client pauses reading from the child. If the agent could too, two proxies might deadlock.
    peer.handler = unwrapping(restoringIds(peer, client), onward, () => client.pressure());

    const request: Port['request'] = (method, params, exchange) => {
      const fault = forwardingFault(method);
      if (fault) return exchange.reject(fault);
      if (method !== 'initialize') return peer.request(method, params, exchange);
      const attempt = exchange.derive((error, result) => {
        const isUnknown = error?.code === ErrorCode.methodNotFound || error?.code === ErrorCode.invalidRequest;
        if (!isUnknown || hasForwarded) return exchange.settle(error, result);
        if (forced ?? spelling === '_proxy') {
          const message = `"${name}" is no ACP proxy: it answered ${spelling}/initialize with "${error.message}"`;
          return exchange.reject(new RpcError(ErrorCode.internalError, message, { component: name }));
        }
        spelling = '_proxy';
        request(method, params, exchange);
      });
      peer.request(`${spelling}/initialize`, params, attempt);
    };
    const notify: Port['notify'] = (method, params) => {
      if (!forwardingFault(method)) peer.notify(method, params);
    };
    return { fromClient: through(peer, { request, notify }), fromAgent: wrapping(peer, () => spelling) };
  });
}
