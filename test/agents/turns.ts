// One session of an agent behind `wrap`: a tool call, two commands, a turn of two prompts, and Stop.
import assert from 'node:assert/strict';
import { connect } from 'ferrule';
import { cwd, stage, version, wordsToRun } from './stage.js';

let modelRequests = 0;
const called = new Set<string>();

// The model obeys the newest order in its conversation: `[[say WORD]]` or `[[call TOOL]]`.
const agentBehind = await stage(({ tools, request }) => {
  // An agent offers no tools when it only wants a title for the session.
  if (tools.length === 0) return { text: 'Lab' };
  modelRequests++;
  const [, verb, word] = [...request.matchAll(/\[\[(say|call) (\w+)\]\]/g)].at(-1) ?? [];
  if (verb === 'say') return { text: `Said ${word}.` };
  const tool = tools.find((each) => each.name?.includes(word));
  if (!tool || called.has(word)) return { text: /ECHO-ping-wrap-\d+/.exec(request)?.[0] ?? 'No tool answered' };
  called.add(word);
  return { tool, args: word === 'lab_echo' ? { word: 'ping' } : {} };
});

const options = { protocolVersion: version, permissions: 'allow' as const };
const client = await connect(agentBehind([...wordsToRun('front.ts'), 'wrap']), options);
assert.equal(client.protocolVersion, version);
const session = await client.newSession({ cwd });
const updates: any[] = [...session.updates];
session.onUpdate((update) => void updates.push(update));
const ofKind = (kind: RegExp, among = updates) => among.filter(({ sessionUpdate }) => kind.test(sessionUpdate));

async function answerTo(prompt: string): Promise<string> {
  const turn = session.prompt(prompt);
  assert.equal((await turn.result).stopReason, 'end_turn');
  return turn.text();
}

assert.match(await answerTo('[[call lab_echo]]'), /ECHO-ping-wrap-\d+/);

assert.match(await answerTo('/lab-say hello'), /Said hello\./);
// In v2 the first list may come in the reply that opens the session.
const { availableCommands } = ofKind(/^available_commands_update$/).at(-1) ?? session.response;
const commands = availableCommands.map(({ name }) => name);
assert.ok(commands.includes('lab-say') && commands.length > 2, `Not listed beside the agent's own: ${commands}`);

const start = updates.length;
assert.match(await answerTo('[[say draft]]'), /Said draft\.\n\n.*Said final\./s);
const ofTwoPrompts = updates.slice(start);
assert.equal(ofTwoPrompts.filter(({ state }) => state === 'idle').length, version === 2 ? 1 : 0);
assert.doesNotMatch(JSON.stringify(ofKind(/^user_message/, ofTwoPrompts)), /say final/);

const waiting = session.prompt('[[call lab_wait]]');
for await (const update of waiting) if ((update as any).content?.text === 'Waiting.') waiting.cancel();
assert.equal((await waiting.result).stopReason, 'cancelled');
const requestsAtStop = modelRequests;
assert.equal(await answerTo('/lab-aborted'), 'turn,tool,acp');
assert.equal(modelRequests, requestsAtStop);

assert.match(await answerTo('[[say again]]'), /Said again\./);
assert.deepEqual(ofKind(/^agent_message/, session.updates), [], 'Some text came outside its turn');
await client.close();
console.log(`a tool call, 2 commands beside ${commands.length - 2}, 2 prompts in 1 turn, and Stop aborted the tool`);
