import 'reflect-metadata';

export { Inject, Token } from 'typedi';

export type { Backend } from './api/backend.js';
export { BootError, type BootCode, type BootProblem } from './api/boot-error.js';
export {
  type Auth,
  Caller,
  Catalog,
  type CatalogItem,
  Notifier,
  ResourceCatalog,
  Session,
  SessionCatalog,
} from './api/built-ins.js';
export type { ClientSession, Message, Turn } from './api/client-session.js';
export { Content } from './api/content.js';
export type { AcpContext, AcpPeer, Context, Elicited, Guard, Interceptor } from './api/context.js';
export { Discovery, type MarkedMethod } from './api/discovery.js';
export { ErrorCode, RpcError, ToolError } from './api/errors.js';
export type { CustomDecorator, DecoratorReport, DecoratorUse, ItemInfo } from './api/item-info.js';
export type { Limits } from './api/limits.js';
export { Logger } from './api/log.js';
export type {
  Acp2Notifications,
  Acp2Requests,
  AcpNotifications,
  AcpRequests,
  McpNotifications,
  McpRequests,
  Next,
  Params,
  ReceivedUpdate,
  Result,
  SessionUpdate,
} from './api/methods.js';
export type { PromptOptions, ResourceOptions, ToolOptions } from './api/options.js';
export { Permission } from './api/permission.js';
export { type Class, type JsonSchema, NoInput } from './api/schema-source.js';
export type { NextTurn, TextKind, TurnEnd, TurnPrompt } from './api/turns.js';

export type { AuthOptions, HostRequest, VerifiedToken } from './auth/options.js';

export { createDecorator } from './decorators/custom.js';
export { OnNotification, OnRequest, UseGuards, UseInterceptors } from './decorators/handlers.js';
export { Complete, ListResources, Prompt, Resource, type ResourcePage, Tool } from './decorators/items.js';
export {
  defineModule,
  Module,
  type ModuleOptions,
  OnStart,
  OnStop,
  type Provider,
  Service,
} from './decorators/module.js';
export { Command, ConfigOption, OnSession, OnText, OnTurn } from './decorators/turns.js';

export { Describe, Nullable, OmitType, PartialType, PickType, schemaOf } from './schema/index.js';

export type { AcpClient } from './acp/client/client.js';

export type { MountOptions } from './features/mount/options.js';

export type { RateLimit } from './http/rate-limit.js';

export type { Program } from './server/components.js';
export { ask, type AskOptions, connect, type ConnectOptions } from './server/connect.js';
export { type Agent, createAgent } from './server/create-agent.js';
export { type Conductor, type ConductorOptions, createConductor } from './server/create-conductor.js';
export { createServer, type Server } from './server/create-server.js';
export type { Remote } from './transport/remote.js';
export type { ListenOptions } from './server/http-host.js';
export { mount } from './features/mount/module.js';
export type { AcpListenOptions, AppOptions, ServerOptions } from './server/options.js';
