// OpenTelemetry has no conventions for ACP, so these follow MCP's.
import type { Operation } from '../../rpc/telemetry.js';
import type { AcpCall } from './call.js';
import { VERSIONS } from '../messages.js';

/** Describes a request. Few agents pass a trace on, so what they ask in a turn falls under its prompt. */
export function acpOperation({ endpoint, from, method, params, session, sessionId }: AcpCall): Operation {
  const isOwn = endpoint.position === from;
  return {
    protocol: 'acp',
    kind: isOwn ? 'client' : 'server',
    name: method,
    labels: {
      'acp.method.name': method,
      'acp.component.name': endpoint.app.settings.info.name,
      'acp.protocol.version': VERSIONS[endpoint.protocol],
    },
    details: { 'acp.session.id': sessionId },
    params,
    fallback: isOwn ? 'active' : from === 'agent' ? session?.turnSpan : undefined,
  };
}
