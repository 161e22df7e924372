import { ErrorCode, RpcError } from '../../api/errors.js';
import type { Peer, PeerSettings } from '../../rpc/peer.js';
import { deadEnd, type Port, through } from '../../rpc/port.js';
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
import type { FarEnd } from './far-end.js';

const NOISE_SHOWN = 200;

function linkedComponent(
  end: FarEnd,
  role: 'agent' | 'proxy',
  settings: PeerSettings,
  attach: (peer: Peer, neighbours: Neighbours, name: string) => Omit<Running, 'close'>,
): Component {
  const { name } = end;
  return {
    name,
    async start(neighbours) {
      const { limits } = settings;
      const far = await end.reach(role, settings, neighbours.gaveUp);
      let isClosing = false;
      const peer = peerOn(far.link, ACP_DIALECT, settings, {
        // A child that has closed its stdout can no longer answer, so it is ended.
        onEnd: () => void far.close(),
        onNoise: (text) =>
          settings.logger.warn({}, `Skipped a line from ${name} that is no message: ${text.slice(0, NOISE_SHOWN)}`),
      });
      reportLosses(peer, 'received', (loss) => neighbours.lose(loss));
      const ended = far.ended.then((how) => {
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
          void within(msUntil(deadline), ended).then(() => far.link.stopPausing?.());
          await Promise.all([far.close(), ended]);
        },
      };
    },
  };
}

/** An agent that is a child process or a server. */
export function linkedAgent(end: FarEnd, settings: PeerSettings): Component {
  const agent = linkedComponent(end, 'agent', settings, (peer, { client }) => {
    peer.handler = restoringIds(peer, client);
    return { fromClient: peer, fromAgent: deadEnd() };
  });
  return { ...agent, command: end.command, isElsewhere: end.isElsewhere };
}

/** A proxy that is a child process or a server. Unless `forced` says which spelling it takes, the current one is tried first. */
export function linkedProxy(end: FarEnd, settings: PeerSettings, forced?: Spelling): Component {
  return linkedComponent(end, 'proxy', settings, (peer, { client, agent }, name) => {
    let spelling = forced ?? 'proxy';
    let hasForwarded = false;
    const onward: Port = through(agent, {
      request(method, params, exchange) {
        hasForwarded = true;
        agent.request(method, params, exchange);
      },
    });
    // Only a slow client pauses reading from the proxy. If the agent could too, two proxies might deadlock.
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
