// Two modules, imported into one. It serves stdio: as a proxy under a conductor, and otherwise as an MCP server.
import { createServer, Module } from 'ferrule';
import { BoardModule } from './global-mcp-server.js';
import { WorkspaceModule } from './per-session-mcp-server.js';

@Module({ name: 'toolbox', version: '1.0.0', imports: [BoardModule, WorkspaceModule] })
class ToolboxModule {}

await createServer(ToolboxModule).listen();
