import { setTimeout as sleep } from 'node:timers/promises';
import { IsNumber, IsOptional, IsString } from 'class-validator';
import {
  type Context,
  ErrorCode,
  type Interceptor,
  NoInput,
  RpcError,
  Service,
  Tool,
  ToolError,
  UseInterceptors,
} from 'ferrule';

class Name {
  @IsOptional() @IsString() name: string = 'World';
}

class Computation {
  @IsNumber() seconds!: number;
  @IsOptional() @IsString() label: string = 'compute';
}

class File {
  @IsOptional() @IsString() filename: string = 'file.txt';
}

@Service()
class AskName implements Interceptor<Name> {
  async intercept(input: Name, ctx: Context, next: (input: Name) => Promise<unknown>) {
    const { value = input } = await ctx.elicit(Name, 'What is your name?', { key: 'user_name' });
    return next(value);
  }
}

/** The tools of the `tasks-*` scenarios. */
@Service()
export class TaskScenarios {
  @Tool({ description: 'Greets at once' })
  greet({ name }: Name) {
    return `Hello, ${name}!`;
  }

  @Tool({ description: 'Takes its time', task: 'optional' })
  async slow_compute({ seconds, label }: Computation, ctx: Context) {
    await sleep(seconds * 1000, undefined, { signal: ctx.signal });
    return `${label} is done`;
  }

  @Tool({ description: 'Fails as a tool', task: 'required' })
  failing_job() {
    throw new ToolError('The job failed');
  }

  @Tool({ description: 'Fails with a protocol error', task: 'optional' })
  protocol_error_job() {
    throw new RpcError(ErrorCode.internalError, 'The job broke');
  }

  @Tool({ description: 'Asks inside its task', task: 'optional' })
  async confirm_delete({ filename }: File, ctx: Context) {
    return (await ctx.confirm(`Delete ${filename}?`)) ? `Deleted ${filename}` : `Kept ${filename}`;
  }

  @Tool({ description: 'Asks two things at once', task: 'optional' })
  async multi_input(_: NoInput, ctx: Context) {
    const [{ value }, isSure] = await Promise.all([ctx.elicit(Name, 'What is your name?'), ctx.confirm('Go on?')]);
    return `${value?.name}: ${isSure}`;
  }

  @Tool({ description: 'Asks before its task is created', task: 'required' })
  @UseInterceptors(AskName)
  test_tool_with_task({ name }: Name) {
    return `Hello, ${name}!`;
  }
}
