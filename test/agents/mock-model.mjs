// A scripted model for the OpenAI Responses, OpenAI Chat and Gemini APIs.
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

function responses(body, nextStep) {
  const offered = [...(body.tools ?? []), ...body.input.flatMap((item) => item.tools ?? [])].flatMap(
    (tool) => tool.tools?.map((inner) => ({ ...inner, namespace: tool.name })) ?? tool,
  );
  const { text, tool, args, id } = nextStep(offered);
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

function gemini(body, nextStep) {
  const { text, tool, args } = nextStep(body.tools?.flatMap((group) => group.functionDeclarations ?? []) ?? []);
  const part = tool ? { functionCall: { name: tool.name, args } } : { text };
  return [{ candidates: [{ content: { role: 'model', parts: [part] }, finishReason: 'STOP' }] }];
}

function chat(body, nextStep) {
  const { text, tool, args, id } = nextStep(body.tools?.map((each) => each.function) ?? []);
  const call = tool && {
    index: 0,
    id,
    type: 'function',
    function: { name: tool.name, arguments: JSON.stringify(args) },
  };
  const head = { id, object: 'chat.completion.chunk', created: 1, model: body.model };
  const delta = { role: 'assistant', ...(call ? { tool_calls: [call] } : { content: text }) };
  const usage = { prompt_tokens: 1, completion_tokens: 1, total_tokens: 2 };
  return [
    { ...head, choices: [{ index: 0, delta, finish_reason: null }] },
    { ...head, choices: [{ index: 0, delta: {}, finish_reason: call ? 'tool_calls' : 'stop' }], usage },
    '[DONE]',
  ];
}

const routes = [
  [/\/responses$/, responses],
  [/\/chat\/completions$/, chat],
  [/:streamGenerateContent/, gemini],
];

function frame(event) {
  const data = typeof event === 'string' ? event : JSON.stringify(event);
  return `${event.type ? `event: ${event.type}\n` : ''}data: ${data}\n\n`;
}

/**
 * `script` gets the `tools` on offer and the whole `request` as text. It returns `{ text }` to answer,
 * or `{ tool, args }` to call one of those tools.
 */
export function mockModel(script) {
  let steps = 0;
  return createServer(async (request, response) => {
    const api = request.method === 'POST' && routes.find(([path]) => path.test(request.url))?.[1];
    if (!api) return response.writeHead(404).end();
    const body = await json(request);
    const events = api(body, (tools) => ({
      id: `step_${++steps}`,
      ...script({ tools, request: JSON.stringify(body) }),
    }));
    response.writeHead(200, { 'content-type': 'text/event-stream' }).end(events.map(frame).join(''));
  });
}
