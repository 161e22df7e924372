// A scripted model for the OpenAI Responses, OpenAI Chat and Gemini APIs.
// It calls each tool whose name contains `lab_echo` once, and then repeats their answers as text.
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

const args = { word: 'ping' };
const called = new Set();

function nextStep(body, offered) {
  const tool = offered.find(({ name }) => name?.includes('lab_echo') && !called.has(name));
  if (tool) return { tool, id: `call_${called.add(tool.name).size}` };
  const answers = new Set(JSON.stringify(body).match(/ECHO-ping-[a-z]+-\d+/g));
  return { text: answers.size > 0 ? `The tools said ${[...answers].join(' and ')}` : 'No tool answered', id: 'text' };
}

function responses(body) {
  const offered = [...(body.tools ?? []), ...body.input.flatMap((item) => item.tools ?? [])].flatMap(
    (tool) => tool.tools?.map((inner) => ({ ...inner, namespace: tool.name })) ?? tool,
  );
  const { text, tool, id } = nextStep(body, offered);
  const item = tool
    ? {
        type: 'function_call',
        id,
        call_id: id,
        name: tool.name,
        namespace: tool.namespace,
        arguments: JSON.stringify(args),
      }
    : { type: 'message', id, role: 'assistant', content: [{ type: 'output_text', text }] };
  const streamed = [
    { type: 'response.output_item.added', item: { ...item, content: [] } },
    { type: 'response.output_text.delta', item_id: id, delta: text },
  ];
  return [
    { type: 'response.created', response: { id } },
    ...(tool ? [] : streamed),
    { type: 'response.output_item.done', item },
    { type: 'response.completed', response: { id, usage: { input_tokens: 1, output_tokens: 1, total_tokens: 2 } } },
  ];
}

function gemini(body) {
  const { text, tool } = nextStep(body, body.tools?.flatMap((group) => group.functionDeclarations ?? []) ?? []);
  const part = tool ? { functionCall: { name: tool.name, args } } : { text };
  return [{ candidates: [{ content: { role: 'model', parts: [part] }, finishReason: 'STOP' }] }];
}

function chat(body) {
  const { text, tool, id } = nextStep(body, body.tools?.map((each) => each.function) ?? []);
  const call = tool && {
    index: 0,
    id,
    type: 'function',
    function: { name: tool.name, arguments: JSON.stringify(args) },
  };
  const chunk = (choice) => ({
    id,
    object: 'chat.completion.chunk',
    created: 1,
    model: body.model,
    choices: [{ index: 0, ...choice }],
  });
  return [
    chunk({
      delta: { role: 'assistant', ...(call ? { tool_calls: [call] } : { content: text }) },
      finish_reason: null,
    }),
    {
      ...chunk({ delta: {}, finish_reason: call ? 'tool_calls' : 'stop' }),
      usage: { prompt_tokens: 1, completion_tokens: 1, total_tokens: 2 },
    },
    '[DONE]',
  ];
}

const routes = [
  [/\/chat\/completions$/, chat],
  [/\/responses$/, responses],
  [/:streamGenerateContent/, gemini],
];

export const mockModel = createServer(async (request, response) => {
  const script = request.method === 'POST' && routes.find(([path]) => path.test(request.url))?.[1];
  if (!script) return response.writeHead(404).end();
  const events = script(await json(request));
  const data = (event) => (typeof event === 'string' ? event : JSON.stringify(event));
  const frame = (event) => `${event.type ? `event: ${event.type}\n` : ''}data: ${data(event)}\n\n`;
  response.writeHead(200, { 'content-type': 'text/event-stream' }).end(events.map(frame).join(''));
});
