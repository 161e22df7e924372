// Loaded before a server, it appends the process id and all of stdin to the file that TAP names.
import { appendFileSync } from 'node:fs';

const { stdin, env, pid } = process;
appendFileSync(env.TAP, `${JSON.stringify({ pid })}\n`);
const emit = stdin.emit.bind(stdin);
stdin.emit = (event, ...details) => {
  if (event === 'data') appendFileSync(env.TAP, details[0]);
  return emit(event, ...details);
};
