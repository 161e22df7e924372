// Runs examples/notes twice on one temporary folder: as an MCP server, then as an ACP proxy in front of an agent.
import { mkdtemp, readdir, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { connect } from 'ferrule';

const node = process.execPath;
const argsToRun = (file: string) => ['--import', 'ferrule/register', fileURLToPath(new URL(file, import.meta.url))];
const show = (who: string, what: string) => console.log(`  ${who.padEnd(7)}${what}`);

async function asMcpServer(env: Record<string, string>) {
  console.log('1. The notes module as an MCP server, called by the official client over stdio\n');
  const client = new Client({ name: 'demo', version: '1.0.0' });
  await client.connect(new StdioClientTransport({ command: node, args: argsToRun('../notes/main.ts'), env }));
  const call = async (name: string, args: Record<string, unknown>) => {
    show('client', `${name} ${JSON.stringify(args)}`);
    const { content } = await client.callTool({ name, arguments: args });
    for (const block of content) if (block.type === 'text') show('server', block.text.replaceAll('\n', ' '));
  };
  try {
    show('tools', (await client.listTools()).tools.map(({ name }) => name).join(', '));
    await call('write', { path: 'bread.md', text: 'Feed the starter on Friday.' });
    await call('search', { query: 'starter' });
    await call('read', { path: '../secret.md' });
  } finally {
    await client.close();
  }
}

async function asAcpProxy(env: Record<string, string>) {
  console.log('\n2. The same module as an ACP proxy, which gives its tools to an agent that has none\n');
  const args = [...argsToRun('../notes/main.ts'), '--', node, ...argsToRun('./agent.ts')];
  const editor = await connect(
    { command: node, args, env },
    {
      permissions({ toolCall }) {
        show('dialog', `${toolCall.title ?? ''} Allow.`);
        return true;
      },
    },
  );
  try {
    const session = await editor.newSession();
    for (const prompt of [
      'What can you do?',
      'read {"path":"bread.md"}',
      'write {"path":"shopping.md","text":"Rye flour"}',
      'delete {"path":"bread.md"}',
    ]) {
      show('editor', prompt);
      show('agent', await session.prompt(prompt).text());
    }
  } finally {
    await editor.close();
  }
}

const folder = await mkdtemp(join(tmpdir(), 'ferrule-demo-'));
try {
  await asMcpServer({ NOTES_DIR: folder });
  await asAcpProxy({ NOTES_DIR: folder });
  console.log(`\nLeft in the folder: ${(await readdir(folder)).join(', ')}`);
} finally {
  await rm(folder, { recursive: true });
}
