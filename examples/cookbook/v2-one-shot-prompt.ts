// Usage: v2-one-shot-prompt.ts PROMPT AGENT…
import { connect } from 'ferrule';

const [prompt = '', ...agent] = process.argv.slice(2);
const client = await connect(agent, { protocolVersion: 2 });
try {
  const session = await client.newSession();
  // The reply to a v2 prompt only accepts it. The turn ends when the session has been busy and is idle again.
  const { stopReason } = await session.prompt(prompt).result;
  console.log(`v${client.protocolVersion} ${stopReason}`);
  for (const { role, content } of session.messages)
    console.log(`${role}: ${content.map((block) => (block.type === 'text' ? block.text : '')).join('')}`);
} finally {
  await client.close();
}
