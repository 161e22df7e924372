// Usage: connecting-as-client.ts PROMPT AGENT…
import { connect, Module, OnRequest, type Params, Permission, Service } from 'ferrule';

@Service()
class Permissions {
  @OnRequest('session/request_permission')
  decide(request: Params<'session/request_permission'>) {
    const { kind, title } = request.toolCall;
    console.log(`asked: ${title ?? 'untitled'}`);
    return kind === 'read' || kind === 'search' ? Permission.allow(request) : Permission.reject(request);
  }
}

@Module({ name: 'read-only-editor', providers: [Permissions] })
class EditorModule {}

const [prompt = '', ...agent] = process.argv.slice(2);
const client = await connect(agent, { module: EditorModule });
try {
  const session = await client.newSession();
  for await (const update of session.prompt(prompt)) console.log(JSON.stringify(update));
} finally {
  await client.close();
}
