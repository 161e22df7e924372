import { createConductor, createServer, type ServerOptions } from 'ferrule';
import { named } from './fixtures/modules.js';

/** The options of `withRawAgent` that put a proxy with tools in front of the agent. */
export const behindTools = ({ tools, ...options }: ServerOptions = {}) => ({
  around: (agent: string[]) =>
    createConductor({ proxies: [createServer(named('tools'), { tools, ...options })], agent, ...options }),
  permissions: 'allow' as const,
});
