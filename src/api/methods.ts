// `resolution-mode` lets a project on `moduleResolution: node10` find these paths, which are only in `exports`.
import type * as V2 from '@agentclientprotocol/sdk/experimental/v2/unstable' with { 'resolution-mode': 'import' };
import type * as V1 from '@agentclientprotocol/sdk/unstable' with { 'resolution-mode': 'import' };
import type { NotificationTypeMap, RequestTypeMap, ResultTypeMap } from '@modelcontextprotocol/client';
import type * as Tasks from '@modelcontextprotocol/client/ext/tasks' with { 'resolution-mode': 'import' };
import type { JsonObject } from '../util/json.js';

/** MCP, ACP v1, or the ACP v2 preview. */
export type Protocol = 'mcp' | AcpProtocol;

/** ACP v1, or the ACP v2 preview. */
export type AcpProtocol = 'acp' | 'acp2';

/** One end of a connection. An MCP client is a `'client'` too. */
export type Side = 'client' | 'agent';

type Requests<P, R> = { [M in keyof P & keyof R]: { params: P[M]; result: R[M] } };
type Notifications<P> = { [M in keyof P]: { params: P[M] } };
type ParamsIn<T> = { [M in keyof T]: T[M] extends { params?: infer P } ? NonNullable<P> : never };

/** MCP's requests by name. Add your own by interface merging: `'my/method': { params: P; result: R }`. */
export interface McpRequests extends Requests<ParamsIn<RequestTypeMap>, ResultTypeMap> {
  'tasks/get': { params: Tasks.GetTaskParams; result: Tasks.GetTaskResult };
  'tasks/update': { params: Tasks.UpdateTaskParams; result: Tasks.UpdateTaskResult };
  'tasks/cancel': { params: Tasks.CancelTaskParams; result: Tasks.CancelTaskResult };
}

/** MCP's notifications by name. Add your own by interface merging: `'my/event': { params: P }`. */
export interface McpNotifications extends Notifications<ParamsIn<NotificationTypeMap>> {}

/** ACP v1's requests by name, unstable ones included. Add your own by interface merging. */
export interface AcpRequests extends Requests<
  V1.AgentRequestParamsByMethod & V1.ClientRequestParamsByMethod,
  V1.AgentRequestResponsesByMethod & V1.ClientRequestResponsesByMethod
> {}

/** ACP v1's notifications by name. Add your own by interface merging. */
export interface AcpNotifications extends Notifications<
  V1.AgentNotificationParamsByMethod & V1.ClientNotificationParamsByMethod
> {}

/** The ACP v2 preview's requests by name. */
export interface Acp2Requests extends Requests<
  V2.AgentRequestParamsByMethod & V2.ClientRequestParamsByMethod,
  V2.AgentRequestResponsesByMethod & V2.ClientRequestResponsesByMethod
> {}

/** The ACP v2 preview's notifications by name. */
export interface Acp2Notifications extends Notifications<
  V2.AgentNotificationParamsByMethod & V2.ClientNotificationParamsByMethod
> {}

interface RequestMaps {
  mcp: McpRequests;
  acp: AcpRequests;
  acp2: Acp2Requests;
}

interface NotificationMaps {
  mcp: McpNotifications;
  acp: AcpNotifications;
  acp2: Acp2Notifications;
}

/** The name of any request of a protocol. */
export type RequestName<P extends Protocol = Protocol> = P extends unknown ? keyof RequestMaps[P] & string : never;

/** The name of any notification of a protocol. */
export type NotificationName<P extends Protocol = Protocol> = P extends unknown
  ? keyof NotificationMaps[P] & string
  : never;

/** The name of any method, or `'*'` for all. */
export type MethodName = RequestName | NotificationName | '*';

/** The protocols that define a method. */
export type ProtocolsOf<M> = {
  [P in Protocol]: M extends RequestName<P> | NotificationName<P> | '*' ? P : never;
}[Protocol];

/** The protocol that a name means by itself: MCP or ACP v1 where they define it. */
export type DefaultProtocol<M> = [Exclude<ProtocolsOf<M>, 'acp2'>] extends [never]
  ? ProtocolsOf<M>
  : Exclude<ProtocolsOf<M>, 'acp2'>;

type Field<Map, M, K extends string> = M extends keyof Map ? (Map[M] extends Record<K, infer T> ? T : never) : never;

/** The params of a notification. It differs from `Params` only where a request has the same name. */
export type NotificationParams<M, P extends Protocol> = M extends '*'
  ? JsonObject
  : P extends unknown
    ? Field<NotificationMaps[P], M, 'params'>
    : never;

/** The params of a method. */
export type Params<M extends MethodName, P extends Protocol = DefaultProtocol<M>> = P extends unknown
  ? M extends RequestName<P>
    ? Field<RequestMaps[P], M, 'params'>
    : NotificationParams<M, P>
  : never;

/** The result of a request. */
export type Result<M extends RequestName | '*', P extends Protocol = DefaultProtocol<M>> = M extends '*'
  ? object
  : P extends unknown
    ? Field<RequestMaps[P], M, 'result'>
    : never;

/** The rest of a request's chain. Without an argument it gets the params as they came. It may be retried. */
export type Next<M extends RequestName | '*', P extends Protocol = DefaultProtocol<M>> = (
  params?: Params<M, P>,
) => Promise<Result<M, P>>;

/** One update of an ACP session, in either version. */
export type SessionUpdate = V1.SessionUpdate | V2.SessionUpdate;

/** The SDK marks its catch-all variants with a symbol. Their tag is any string, so they would survive every narrowing. */
type WithoutCatchAlls<T> = T extends object
  ? T extends readonly unknown[] | Record<Extract<keyof T, symbol>, never>
    ? { [K in keyof T]: WithoutCatchAlls<T[K]> }
    : never
  : T;

/** An update that a client has received. Testing `sessionUpdate` narrows it. A newer agent may send other kinds too. */
export type ReceivedUpdate = V1.SessionUpdate | WithoutCatchAlls<V2.SessionUpdate>;

/** Why an ACP turn ended. */
export type StopReason = V1.StopReason;
