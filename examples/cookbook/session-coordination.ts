// Usage: session-coordination.ts SESSION_ID AGENT…
import { connect } from 'ferrule';

const [sessionId = '', ...agent] = process.argv.slice(2);
const client = await connect(agent, { protocolVersion: 2 });
try {
  // One resume and one replay serve both.
  const [panel, sidebar] = await Promise.all([client.loadSession({ sessionId }), client.loadSession({ sessionId })]);
  console.log(`messages: ${panel.messages.length} and ${sidebar.messages.length}`);
  await panel.close();
  console.log(await sidebar.prompt('still open').text());
  // Only now does the agent get session/close.
  await sidebar.close();
} finally {
  await client.close();
}
