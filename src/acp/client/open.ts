import { deferred } from '../../util/awaitable.js';
import { BootError } from '../../api/boot-error.js';
import { ErrorCode, RpcError } from '../../api/errors.js';
import type { JsonObject } from '../../util/json.js';
import { deadEnd, type Port, send } from '../../rpc/port.js';
import type { Component } from '../pipeline/component.js';
import { type ChainSettings, RunningChain } from '../pipeline/conductor.js';
import { negotiating } from '../pipeline/negotiation.js';
import { type AcpClient, createClient } from './client.js';
import { Inbox, type Permissions } from './inbox.js';

/** How a client behaves. */
export interface ClientSettings extends ChainSettings {
  readonly permissions: Permissions;
  readonly signal?: AbortSignal;
  /** Puts something in front of the client's own handling of what arrives. */
  readonly intercept?: (inbox: Port) => Port;
}

/** Starts a chain that ends in an agent, and initializes it with `params`. If that fails, nothing is left running. */
export async function openClient(
  components: readonly Component[],
  params: JsonObject,
  settings: ClientSettings,
): Promise<AcpClient> {
  const permissions: unknown = settings.permissions;
  if (permissions !== 'allow' && permissions !== 'reject' && typeof permissions !== 'function') {
    const message = "must be 'allow', 'reject' or a function.";
    throw new BootError([{ code: 'BAD_OPTION', where: 'options.permissions', message }]);
  }
  const inbox = new Inbox(settings.permissions, settings.logger);
  const closed = deferred<RpcError | undefined>();
  const end = (failure?: RpcError) => {
    inbox.end(failure ?? new RpcError(ErrorCode.internalError, 'The connection has closed'));
    closed.resolve(failure);
  };
  const chain = new RunningChain(
    components,
    { client: settings.intercept?.(inbox) ?? inbox, agent: deadEnd(), fail: end },
    settings,
  );
  const close = () => chain.close().then(() => end());
  try {
    const response = (await send(negotiating(chain.fromClient), 'initialize', params, settings.signal)) as JsonObject;
    return createClient({ agent: chain.fromClient, inbox, response, closed: closed.promise, close });
  } catch (error) {
    await close();
    throw error;
  }
}
