// Usage: ordered-dispatch.ts SESSION_ID AGENT…
import { setTimeout } from 'node:timers/promises';
import { connect, Module, OnNotification, type Params, Service } from 'ferrule';

@Service()
class View {
  /** However long this takes, the next update and the reply behind it wait. */
  @OnNotification('session/update', { protocol: 'acp2' })
  async draw({ update }: Params<'session/update', 'acp2'>) {
    await setTimeout(10);
    console.log(update.sessionUpdate);
  }
}

@Module({ name: 'viewer', providers: [View] })
class ViewerModule {}

const [sessionId = '', ...agent] = process.argv.slice(2);
const client = await connect(agent, { module: ViewerModule });
try {
  await client.loadSession({ sessionId });
  console.log('loaded');
} finally {
  await client.close();
}
