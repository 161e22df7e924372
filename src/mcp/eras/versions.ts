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
