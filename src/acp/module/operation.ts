// OpenTelemetry has no conventions for ACP, so these follow MCP's.
import type { Operation } from '../../rpc/telemetry.js';
import type { AcpCall } from './call.js';
import { VERSIONS } from '../messages.js';

/**
 * Describes a request for telemetry. Few agents pass a trace context on, so their requests fall back on the span of the
 * session's latest prompt as their parent.
 */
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
