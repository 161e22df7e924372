// OpenTelemetry's semantic conventions for MCP.
import type { Attributes } from '@opentelemetry/api';
import type { Origin } from '../rpc/port.js';
import type { Operation } from '../rpc/telemetry.js';
import { type JsonObject, valueAt } from '../util/json.js';
import type { McpConnection } from './connection.js';
import { LEGACY_VERSIONS, META, MODERN_VERSION } from './eras/versions.js';

const NAMED = new Map<string, 'tool' | 'prompt'>([
  ['tools/call', 'tool'],
  ['prompts/get', 'prompt'],
]);
const VERSIONS: readonly unknown[] = [MODERN_VERSION, ...LEGACY_VERSIONS];

const text = (value: unknown) => (typeof value === 'string' ? value : undefined);
const toolError = (result: unknown) => (valueAt(result, 'isError') === true ? 'tool_error' : undefined);

/** Describes a message. A name that the server does not know stays off the metric, or callers could grow it without end. */
export function mcpOperation(
  { server, session, host, version: settled }: McpConnection,
  method: string,
  params: unknown,
  origin: Origin | undefined,
): Operation {
  const isKnown = server.methods.has(method) || server.chains.handlers.some((handler) => handler.method === method);
  const known = isKnown ? method : '_OTHER';
  const kind = NAMED.get(method);
  const name = text(valueAt(params, 'name'));
  const target = kind && name !== undefined && server.registry.find(kind, name) ? name : undefined;
  const version = valueAt(params, '_meta', META.version) ?? settled ?? valueAt(params, 'protocolVersion');
  return {
    protocol: 'mcp',
    kind: 'server',
    name: target === undefined ? known : `${known} ${target}`,
    labels: {
      'mcp.method.name': known,
      'mcp.protocol.version': VERSIONS.includes(version) ? text(version) : undefined,
      'gen_ai.operation.name': kind === 'tool' ? 'execute_tool' : undefined,
      ...(kind && { [`gen_ai.${kind}.name`]: target }),
      'network.transport': origin?.network ? 'tcp' : 'pipe',
      'network.protocol.name': origin?.network,
    },
    details: {
      'mcp.method.name': method,
      ...(kind && { [`gen_ai.${kind}.name`]: name }),
      'mcp.resource.uri': method.startsWith('resources/') ? text(valueAt(params, 'uri')) : undefined,
      'mcp.session.id': host ? undefined : session?.scope.session.id,
      'client.address': origin?.address,
    },
    params,
    fallback: origin?.network === 'http' ? 'active' : host?.turnSpan(),
    failureIn: kind === 'tool' ? toolError : undefined,
  };
}

/** Describes a request to another server, as a child of the active span. `labels` say how that server is reached. */
export function callOperation(method: string, { name, uri }: JsonObject, labels: Attributes): Operation {
  const kind = NAMED.get(method);
  return {
    protocol: 'mcp',
    kind: 'client',
    name: kind ? `${method} ${String(name)}` : method,
    labels: {
      'mcp.method.name': method,
      'gen_ai.operation.name': kind === 'tool' ? 'execute_tool' : undefined,
      ...(kind && { [`gen_ai.${kind}.name`]: text(name) }),
      ...labels,
    },
    details: { 'mcp.resource.uri': text(uri) },
    params: undefined,
    fallback: 'active',
    failureIn: kind === 'tool' ? toolError : undefined,
  };
}
