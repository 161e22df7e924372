// The little of the tasks extension that every server knows. The rest is loaded by those that offer it.
import { ErrorCode, RpcError } from '../../api/errors.js';
import { methodNotFound } from '../../common/errors.js';
import type { McpCall } from '../../mcp/call.js';
import type { ClientProfile } from '../../mcp/eras.js';
import { isObject, valueAt } from '../../util/json.js';
import type { Tasks } from './tasks.js';

const ID = 'io.modelcontextprotocol/tasks';

/** The extension, as either side's `capabilities.extensions` declares it. */
export const TASKS_EXTENSION = { [ID]: {} };

/** Whether a client takes tasks. The extension means nothing before 2026. */
export function takesTasks({ isModern, capabilities }: ClientProfile): boolean {
  return isModern && isObject(valueAt(capabilities, 'extensions', ID));
}

/** Throws unless the client takes tasks. */
export function needTasks(client: ClientProfile, what: string): void {
  if (takesTasks(client)) return;
  const message = `${what} needs a client of MCP 2026 that declares the ${ID} extension`;
  throw new RpcError(ErrorCode.missingCapability, message, { requiredCapabilities: { extensions: TASKS_EXTENSION } });
}

/** The server's tasks, for one of the `tasks/` requests. */
export function tasksFor({ server, client, method }: McpCall): Tasks {
  if (!server.tasks) throw methodNotFound(method);
  needTasks(client, method);
  return server.tasks;
}
