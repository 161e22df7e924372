// Usage: one-shot-prompt.ts PROMPT AGENT…
import { ask } from 'ferrule';

const [prompt = '', ...agent] = process.argv.slice(2);

console.log(await ask(agent, prompt));
