// A session-scoped service is built for each session that is opened, loaded, resumed or forked.
import { Module, OnNotification, type Params, Service, Session, Tool } from 'ferrule';

@Service({ scope: 'session' })
class Workspace {
  private toolCalls = 0;

  constructor(private readonly session: Session) {}

  @OnNotification('session/update')
  count({ update }: Params<'session/update'>) {
    if (update.sessionUpdate === 'tool_call') this.toolCalls++;
  }

  @Tool({ description: 'Say where this session works, and how many tool calls it has made' })
  status() {
    return { cwd: this.session.cwd, toolCalls: this.toolCalls };
  }
}

@Module({ name: 'workspace', version: '1.0.0', providers: [Workspace] })
export class WorkspaceModule {}
