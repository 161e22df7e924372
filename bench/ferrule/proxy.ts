// A proxy with one rule, through which the updates pass. Usage: proxy.js <agent command...>
import { createServer, Module, OnRequest, type Params, Permission, Service } from 'ferrule';

@Service({ scope: 'session' })
class Rules {
  @OnRequest('session/request_permission')
  review(params: Params<'session/request_permission'>) {
    return Permission.reject(params);
  }
}

@Module({ name: 'bench', providers: [Rules] })
class AppModule {}

await createServer(AppModule).wrap(process.argv.slice(2));
