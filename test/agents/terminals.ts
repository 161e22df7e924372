import { spawnSync } from 'node:child_process';
import { Module, OnRequest, type Params, Service } from 'ferrule';

/** Runs each command to its end before it answers. */
@Service()
class Terminals {
  readonly #ended: { output: string; exitCode: number | null }[] = [];

  @OnRequest('terminal/create')
  create({ command, args, cwd, env = [] }: Params<'terminal/create'>) {
    const variables = { ...process.env, ...Object.fromEntries(env.map(({ name, value }) => [name, value])) };
    const { stdout, stderr, status } = spawnSync(command, args, { cwd: cwd!, env: variables, encoding: 'utf8' });
    return { terminalId: String(this.#ended.push({ output: stdout + stderr, exitCode: status }) - 1) };
  }

  @OnRequest('terminal/output')
  output({ terminalId }: Params<'terminal/output'>) {
    const { output, exitCode } = this.#ended[Number(terminalId)];
    return { output, truncated: false, exitStatus: { exitCode } };
  }

  @OnRequest('terminal/wait_for_exit')
  wait({ terminalId }: Params<'terminal/wait_for_exit'>) {
    return { exitCode: this.#ended[Number(terminalId)].exitCode };
  }

  @OnRequest('terminal/kill')
  @OnRequest('terminal/release')
  end() {
    return {};
  }
}

/** An editor that has terminals. */
@Module({ name: 'terminals', version: '1.0.0', providers: [Terminals] })
export class TerminalsModule {}
