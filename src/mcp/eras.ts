// All that differs between MCP's two eras: the 2026 one without sessions, and the `initialize` revisions before it.
import type { ClientCapabilities, Implementation, LoggingLevel } from '@modelcontextprotocol/server';
import { ErrorCode, RpcError } from '../api/errors.js';
import type { JsonSchema } from '../api/schema-source.js';
import { Refusal } from '../common/errors.js';
import { isObject, type JsonObject, toJson } from '../util/json.js';

/** The revision in which every request carries its own context. */
export const MODERN_VERSION = '2026-07-28';

/** The newest revision that opens with `initialize`. */
export const LATEST_LEGACY_VERSION = '2025-11-25';

/** The revisions that open with `initialize`. */
export const LEGACY_VERSIONS: readonly string[] = [LATEST_LEGACY_VERSION, '2025-06-18', '2025-03-26', '2024-11-05'];

/** The one revision that has batches. */
export const BATCH_VERSION = '2025-03-26';

/** The keys that the 2026 revision reserves in `_meta`. */
export const META = {
  version: 'io.modelcontextprotocol/protocolVersion',
  clientInfo: 'io.modelcontextprotocol/clientInfo',
  capabilities: 'io.modelcontextprotocol/clientCapabilities',
  logLevel: 'io.modelcontextprotocol/logLevel',
  serverInfo: 'io.modelcontextprotocol/serverInfo',
  subscriptionId: 'io.modelcontextprotocol/subscriptionId',
} as const;

/** The log levels, the least severe first. */
export const LOG_LEVELS: readonly unknown[] = [
  'debug',
  'info',
  'notice',
  'warning',
  'error',
  'critical',
  'alert',
  'emergency',
];

const LEGACY_METHODS = new Set([
  'initialize',
  'ping',
  'logging/setLevel',
  'resources/subscribe',
  'resources/unsubscribe',
]);
const MODERN_METHODS = new Set(['server/discover', 'subscriptions/listen']);
const CACHEABLE = new Set([
  'server/discover',
  'tools/list',
  'prompts/list',
  'resources/list',
  'resources/templates/list',
  'resources/read',
]);

/** What is known of a client: from its `initialize`, or from one request's `_meta`. */
export interface ClientProfile {
  readonly isModern: boolean;
  version: string;
  readonly info: Implementation | undefined;
  readonly capabilities: ClientCapabilities;
  /** Unset means that it wants no logs. */
  logLevel: LoggingLevel | undefined;
}

/** Whether an era has a method. Custom methods belong to both. */
export function eraHas(method: string, isModern: boolean): boolean {
  return !(isModern ? LEGACY_METHODS : MODERN_METHODS).has(method);
}

/** The error for a protocol version that we do not speak. */
export function unsupportedVersion(requested: string): RpcError {
  const data = { supported: [MODERN_VERSION], requested };
  return new Refusal(400, ErrorCode.unsupportedVersion, `Unsupported protocol version: ${requested}`, data);
}

/** The error for a 2026 request whose `_meta` is wrong. */
export function badEnvelope(key: string, expected: string): RpcError {
  return new Refusal(400, ErrorCode.invalidParams, `Invalid params: _meta["${key}"] must be ${expected}`);
}

/** Reads the client of a 2026 request from its `_meta`. */
export function modernProfile(meta: JsonObject): ClientProfile {
  const { [META.version]: version, [META.capabilities]: capabilities, [META.logLevel]: logLevel } = meta;
  if (typeof version !== 'string') throw badEnvelope(META.version, 'a string');
  if (version !== MODERN_VERSION) throw unsupportedVersion(version);
  if (!isObject(capabilities)) throw badEnvelope(META.capabilities, 'an object');
  if (logLevel != null && !LOG_LEVELS.includes(logLevel)) throw badEnvelope(META.logLevel, 'a log level');
  const info = meta[META.clientInfo] as Implementation | undefined;
  return { isModern: true, version, info, capabilities, logLevel: (logLevel ?? undefined) as LoggingLevel | undefined };
}

/** Reads a client from its `initialize`, and settles the version. */
export function legacyProfile({ protocolVersion, clientInfo, capabilities }: JsonObject): ClientProfile {
  return {
    isModern: false,
    version: LEGACY_VERSIONS.find((version) => version === protocolVersion) ?? LATEST_LEGACY_VERSION,
    info: isObject(clientInfo) ? (clientInfo as Implementation) : undefined,
    capabilities: isObject(capabilities) ? capabilities : {},
    logLevel: 'info',
  };
}

/** The error for a resource that is not there, or that the caller may not know of. */
export function resourceNotFound(uri: string, { isModern }: ClientProfile): RpcError {
  return new RpcError(isModern ? ErrorCode.invalidParams : ErrorCode.notFound, `Resource not found: ${uri}`, { uri });
}

/** An error in the codes of a client's era. The 2026 revision forbids the older one for "not found". */
export function errorFor({ isModern }: Pick<ClientProfile, 'isModern'>, error: RpcError): RpcError {
  const isRetired = isModern && error.code === ErrorCode.notFound;
  return isRetired ? new RpcError(ErrorCode.invalidParams, error.message, error.data) : error;
}

/** A result with the fields that the 2026 revision requires. */
export function toModern(method: string, result: JsonObject, serverMeta: JsonObject): JsonObject {
  const _meta = isObject(result._meta) ? { ...serverMeta, ...result._meta } : serverMeta;
  const isCacheable = CACHEABLE.has(method) && (result.resultType ?? 'complete') === 'complete';
  return isCacheable
    ? { resultType: 'complete', ttlMs: 0, cacheScope: 'private', ...result, _meta }
    : { resultType: 'complete', ...result, _meta };
}

/** A result without what an `initialize` revision would not understand. */
export function toLegacy(method: string, result: JsonObject, version: string): JsonObject {
  const { tools, content, messages, structuredContent } = result;
  if (method === 'tools/list' && Array.isArray(tools)) return { ...result, tools: tools.map(withObjectOutput) };
  if (method === 'tools/call' && structuredContent !== undefined && !isObject(structuredContent)) {
    result = { ...result, structuredContent: wrapOutput(structuredContent) };
  }
  if (version >= '2025-06-18') return result;
  if (Array.isArray(content)) return { ...result, content: content.map((block) => oldBlock(block, version)) };
  if (method !== 'prompts/get' || !Array.isArray(messages)) return result;
  return {
    ...result,
    messages: messages.map((message: JsonObject) => ({ ...message, content: oldBlock(message.content, version) })),
  };
}

/** Before 2026 structured output had to be an object. */
export const wrapOutput = (value: unknown): JsonObject => ({ result: value });

function withObjectOutput(tool: JsonObject): JsonObject {
  const schema = tool.outputSchema as JsonSchema | undefined;
  if (!schema || schema.type === 'object') return tool;
  const moveRefs = (key: string, value: unknown) =>
    key === '$ref' && typeof value === 'string' ? value.replace(/^#(?=\/|$)/, '#/properties/result') : value;
  const { $schema, ...moved } = JSON.parse(toJson(schema), moveRefs) as JsonSchema;
  return { ...tool, outputSchema: { $schema, type: 'object', properties: { result: moved }, required: ['result'] } };
}

/** A kind of content that a revision lacks would fail the whole result, so it is said in words. */
function oldBlock(block: unknown, version: string): unknown {
  const { type, name, uri, mimeType } = block as Record<string, string | undefined>;
  if (type === 'resource_link') return { type: 'text', text: name === uri ? uri : `${name ?? ''}: ${uri ?? ''}` };
  if (type !== 'audio' || version >= '2025-03-26') return block;
  return { type: 'text', text: `[${mimeType ?? 'audio'} left out: MCP ${version} has no audio]` };
}
