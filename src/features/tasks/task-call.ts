import { McpCall } from '../../mcp/call.js';
import { McpConnection } from '../../mcp/connection.js';
import { modernProfile } from '../../mcp/eras/modern.js';
import { mcpOperation } from '../../mcp/operation.js';
import type { Use } from '../../mcp/questions/attempt-keys.js';
import { type Memory, Round } from '../../mcp/questions/round.js';
import type { McpServer } from '../../mcp/server.js';
import type { Attempt } from '../../router/attempt.js';
import { finishCall } from '../../router/call.js';
import { deadEnd, Exchange } from '../../rpc/port.js';
import type { Operation } from '../../rpc/telemetry.js';
import { andThen, type Awaitable, deferred, recovering } from '../../util/awaitable.js';
import type { JsonObject } from '../../util/json.js';
import type { TaskRequest } from './record.js';

/** A round that starts no step once its run is aborted: by then another replica may be taking the same steps. */
export class TaskRound extends Round {
  constructor(
    memory: Memory,
    private readonly signal: AbortSignal,
  ) {
    super(memory);
  }

  override async once<T>(key: string, step: (uses: Use[]) => Awaitable<T>, attempt: Attempt): Promise<T> {
    this.signal.throwIfAborted();
    return super.once(key, step, attempt);
  }
}

/** The request that made a task, going through its chain again with no client at the other end. */
export class TaskCall extends McpCall {
  constructor(
    server: McpServer,
    private readonly request: TaskRequest,
    round: Round,
    private readonly onProgress: (statusMessage: string) => void,
  ) {
    const { params, headers, auth } = request;
    const noClient = deadEnd();
    const exchange = Object.assign(new Exchange(() => undefined), { back: noClient });
    const client = modernProfile(params._meta as JsonObject);
    super(
      new McpConnection(server, noClient),
      'tools/call',
      params,
      client,
      server.scope(),
      { headers, auth },
      exchange,
    );
    this.round = round;
  }

  override get needsToken(): boolean {
    return this.request.needsToken ?? false;
  }

  /** The extension has no progress notifications, so progress is the task's status message. */
  override progress(done: number, total?: number, message?: string): undefined {
    const count = total === undefined ? String(done) : `${done}/${total}`;
    this.onProgress(message === undefined ? count : `${message} (${count})`);
  }

  /** Runs the chain to its result, or to the questions that it leaves open in the round. */
  runChain(): Promise<unknown> {
    const { chains, telemetry } = this.server;
    const chain = chains.find('request', this.method)?.run ?? finishCall;
    const { promise, resolve, reject } = deferred<unknown>();
    const spanExchange = new Exchange(() => undefined);
    const fail = (thrown: unknown) => {
      // Stopping for a question does not mark the span as failed.
      if (this.round.open.size > 0) spanExchange.resolve(undefined);
      else spanExchange.reject(thrown);
      reject(thrown);
    };
    const succeed = (result: unknown) => {
      spanExchange.resolve(result);
      resolve(result);
    };
    const work = () => void recovering(() => andThen(this.run(chain, this.params), succeed), fail);
    if (telemetry) telemetry.begin(this.#operation(), spanExchange).run(work);
    else work();
    return promise;
  }

  /** The call's own span ended when the task was made, so each run gets another, marked as a task's. */
  #operation(): Operation {
    const call = mcpOperation(this.connection, this.method, this.params, this.origin);
    const labels = { ...call.labels, 'network.transport': undefined, 'ferrule.task': true };
    return { ...call, name: `${call.name} (task)`, labels };
  }
}
