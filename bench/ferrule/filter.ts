// A proxy that looks at every update. Usage: filter.js <agent command...>
import { createServer, Module, OnNotification, type Params, Service } from 'ferrule';

@Service({ scope: 'session' })
class Filter {
  @OnNotification('session/update')
  hideThoughts({ update }: Params<'session/update'>) {
    return update.sessionUpdate === 'agent_thought_chunk' ? null : undefined;
  }
}

@Module({ name: 'bench', providers: [Filter] })
class AppModule {}

await createServer(AppModule).wrap(process.argv.slice(2));
