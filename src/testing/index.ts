export { createTestApp, type TestApp, type TestAppOptions } from './app.js';
export { createTestChain, type TestChain, type TestChainOptions } from './chain.js';
export { testAcpContext, type TestAcpContext, type TestAcpContextOptions } from './acp-context.js';
export { testContext, type TestContext, type TestContextOptions } from './context.js';
export type { ScriptedAgent } from './scripted-agent.js';
