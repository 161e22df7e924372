import { ErrorCode, RpcError } from '../../api/errors.js';
import type { ClientProfile } from '../../mcp/eras/era.js';
import { isObject, valueAt } from '../../util/json.js';

const ID = 'io.modelcontextprotocol/tasks';

/** The extension, as either side's `capabilities.extensions` declares it. */
export const TASKS_EXTENSION = { [ID]: {} };

/** Whether a client takes tasks. The extension means nothing before 2026. */
export function takesTasks({ era, capabilities }: ClientProfile): boolean {
  return isObject(valueAt(capabilities, 'extensions', ID)) && ID in era.extensionsOf(TASKS_EXTENSION);
}

/** Throws unless the client takes tasks. */
export function needTasks(client: ClientProfile, what: string): void {
  if (takesTasks(client)) return;
  const message = `${what} needs a client of MCP 2026 that declares the ${ID} extension`;
  throw new RpcError(ErrorCode.missingCapability, message, { requiredCapabilities: { extensions: TASKS_EXTENSION } });
}
