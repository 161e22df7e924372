import 'reflect-metadata'; // First, or a file that loads before ferrule would record no types.
import { type AcpContext, Module, type Next, OnRequest, type Params, Permission, Service, Tool } from 'ferrule';

type Ask = 'session/request_permission';

@Service()
export class Guardrail {
  /** Refuses every deletion that the agent asks about, and leaves the other questions to the editor. */
  @OnRequest('session/request_permission')
  review(params: Params<Ask>, _ctx: AcpContext, next: Next<Ask>) {
    return params.toolCall.kind === 'delete' ? Permission.reject(params) : next();
  }

  @Tool({ description: 'Read the rules of this project before changing it' })
  rules() {
    return 'Delete no files.';
  }
}

@Module({ name: 'my-app', version: '0.1.0', providers: [Guardrail] })
export default class AppModule {}
