import type { ToolOptions } from '../../api/options.js';
import { methodNotFound } from '../../common/errors.js';
import type { Problems } from '../../common/problems.js';
import type { McpCall } from '../../mcp/call.js';
import type { BuiltInMethod, FeatureSubscription, ProtocolFeature, ToolHooks } from '../../mcp/feature.js';
import type { McpServer } from '../../mcp/server.js';
import { listIn } from '../../mcp/subscriptions/subscriptions.js';
import { type JsonObject, toJson } from '../../util/json.js';
import { isWorkerd } from '../../util/workerd.js';
import { needTasks, takesTasks, TASKS_EXTENSION } from './extension.js';
import type { Tasks } from './tasks.js';

/** Adds the tasks extension to a server. Most of its code is loaded only by an app that can have a task. */
export class TasksFeature implements ProtocolFeature {
  readonly methods: Record<string, BuiltInMethod> = {
    'tasks/get': (params, { call }) => this.#tasksFor(call).get(params, call),
    'tasks/update': (params, { call }) => this.#tasksFor(call).update(params, call),
    'tasks/cancel': (params, { call }) => this.#tasksFor(call).cancel(params, call),
  };
  /** Set while the app runs, if any tool is a task or one could be added. */
  #tasks: Tasks | undefined;
  #hasTaskTool = false;

  /** `canGainTask` says whether a tool that is a task could be added while the app runs. */
  constructor(private readonly canGainTask: boolean) {}

  get extensions(): JsonObject | undefined {
    return this.#tasks && TASKS_EXTENSION;
  }

  hooksFor({ task, questions, scopes = [] }: ToolOptions, where: string, problems: Problems): ToolHooks | undefined {
    if (task === undefined) return undefined;
    if (!['optional', 'required'].includes(task))
      problems.add('BAD_OPTION', where, `has task ${toJson(task)}. Give 'optional' or 'required'.`);
    if (questions !== undefined)
      problems.add(
        'BAD_OPTION',
        where,
        "has `task` and questions: 'wait', but a task runs again after each answer. Keep one.",
      );
    if (isWorkerd)
      problems.add('BAD_OPTION', where, 'has `task`, but workerd cannot keep a call past its request. Leave it out.');
    this.#hasTaskTool = true;
    this.#tasks?.worker.startSoon();
    return {
      admit(call, name) {
        if (task === 'required' && !call.parent) needTasks(call.client, name);
      },
      beforeMethod: (call) => {
        const tasks = this.#tasks;
        // A task may run on any replica, where an ACP session's services and editor would be out of reach.
        const isPossible = takesTasks(call.client) && !call.connection.host && !call.parent;
        if (tasks && isPossible && !tasks.isRunOfTask(call)) call.endWith(() => tasks.create(call, scopes));
      },
    };
  }

  async subscribe(filter: JsonObject, call: McpCall): Promise<FeatureSubscription | undefined> {
    if (filter.taskIds == null) return undefined;
    needTasks(call.client, 'notifications.taskIds');
    const tasks = this.#tasks;
    const taskIds = await tasks?.visible(listIn(filter, 'taskIds', 'task ids', call), call);
    if (!tasks || !taskIds?.length) return undefined;
    return {
      acknowledged: { taskIds },
      start(send) {
        const watches = taskIds.map((id) => tasks.watch(id, (task) => send('notifications/tasks', task)));
        return () => watches.forEach((unwatch) => unwatch());
      },
    };
  }

  async start(server: McpServer): Promise<void> {
    this.#tasks = undefined;
    if (!this.#hasTaskTool && !this.canGainTask) return;
    const { Tasks } = await import('./tasks.js');
    this.#tasks = new Tasks(server, await server.openBackend());
    if (this.#hasTaskTool) await this.#tasks.worker.start();
  }

  async drain(): Promise<void> {
    await this.#tasks?.worker.drain();
  }

  #tasksFor({ client, method }: McpCall): Tasks {
    if (!this.#tasks) throw methodNotFound(method);
    needTasks(client, method);
    return this.#tasks;
  }
}
