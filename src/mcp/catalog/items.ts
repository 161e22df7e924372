import type { ItemKind } from '../../api/built-ins.js';
import { ToolError } from '../../api/errors.js';
import type { CacheHint, PromptOptions, ResourceOptions, ToolOptions } from '../../api/options.js';
import type { JsonSchema } from '../../api/schema-source.js';
import { messageOf } from '../../common/errors.js';
import { checkOptionNames } from '../../common/option-names.js';
import type { Problems } from '../../common/problems.js';
import type { Call, Step } from '../../router/call.js';
import type { Plans } from '../../router/plans.js';
import { intercepted, type Target } from '../../router/target.js';
import type { Plan } from '../../schema/plan.js';
import { andThen, type Awaitable, isPending } from '../../util/awaitable.js';
import { isObject, type JsonObject } from '../../util/json.js';
import type { McpCall } from '../call.js';
import { type MirroredArgument, mirroredArguments } from '../http/mirrored-headers.js';
import { UriTemplate } from './uri-template.js';

interface Common<Kind extends ItemKind> {
  readonly kind: Kind;
  /** Its name, or a resource's URI or template. */
  readonly key: string;
  /** Its entry in the list of its kind. */
  readonly listing: JsonObject;
  readonly target: Target;
  readonly inputSchema: JsonSchema;
  readonly scopes: readonly string[];
  /** The input's three steps, the interceptors and the method. */
  readonly run: (input: unknown, call: McpCall) => Awaitable<unknown>;
  /** The `@Complete` methods, by argument. */
  readonly completers: Map<string, Target>;
  enabled: boolean;
}

/** A tool, ready to list and call. */
export interface ToolItem extends Common<'tool'> {
  readonly output: Plan | undefined;
  readonly mirrored: readonly MirroredArgument[];
  readonly task: ToolOptions['task'];
}

/** A resource or a template of resources, ready to list and read. */
export interface ResourceItem extends Common<'resource'> {
  readonly template: UriTemplate | undefined;
  readonly mimeType: string | undefined;
  readonly cache: CacheHint | undefined;
  /** The `@ListResources` method. */
  lister?: Target;
  /** For a resource whose updates do not come through `Notifier`: calls `tell` for each, until `ended` aborts. */
  readonly watch?: (uri: string, call: McpCall, tell: () => void, ended: AbortSignal) => Promise<void>;
}

/** A prompt, ready to list and get. */
export type PromptItem = Common<'prompt'>;

/** Anything in a catalog. */
export type Item = ToolItem | ResourceItem | PromptItem;

/** What a decorator, or `Catalog.add`, says of an item. */
export type Declaration = { target: Target } & (
  | { kind: 'tool'; options: ToolOptions }
  | { kind: 'resource'; uri: string; options: ResourceOptions }
  | { kind: 'prompt'; options: PromptOptions }
);

const TOOL_NAME = /^[\w.-]{1,128}$/;
const NO_INPUT: JsonSchema = { type: 'object', properties: {} };

/** The schemas of an object schema's fields, by name. */
export function fieldsOf(schema: JsonSchema): Map<string, JsonObject> {
  const entries = Object.entries(isObject(schema.properties) ? schema.properties : {});
  return new Map(entries.map(([name, field]) => [name, isObject(field) ? field : {}]));
}

const requiredOf = (schema: JsonSchema) => (Array.isArray(schema.required) ? (schema.required as string[]) : []);

function withDeadline(step: Step, ms: number, name: string): Step {
  return (input, call) => {
    const work = step(input, call);
    if (!isPending(work)) return work;
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => {
        const error = new ToolError(`${name} timed out after ${ms} ms`);
        reject(error);
        call.abort(error);
      }, ms);
      void Promise.resolve(work)
        .then(resolve, reject)
        .finally(() => clearTimeout(timer));
    });
  };
}

function common({ kind, target, options }: Declaration, plans: Plans, problems: Problems) {
  const { name = target.name, title, description, icons, meta, scopes = [], timeoutMs } = options;
  const input = plans.inputOf(target, options.input, problems, {
    comesAsText: kind !== 'tool',
    groups: kind === 'tool' ? options.groups : undefined,
  });
  if (timeoutMs !== undefined && !(timeoutMs > 0 && timeoutMs < 2 ** 31)) {
    problems.add(
      'BAD_OPTION',
      target.where,
      `has timeoutMs ${timeoutMs}. Give a positive number below 2^31, or leave it out.`,
    );
  }
  const invoke: Step = (value, call) => target.invoke(value, call);
  const invokeInTask: Step = (value, call) => {
    (call as Call & Pick<McpCall, 'deferToTask'>).deferToTask(scopes);
    return invoke(value, call);
  };
  const method = intercepted(target.interceptors, kind === 'tool' && options.task ? invokeInTask : invoke);
  const run = (raw: unknown, call: Call): Awaitable<unknown> =>
    andThen(input ? input.run(raw, call) : kind === 'resource' ? raw : {}, (value) => method(value, call));
  return {
    key: name,
    listing: { name, title, description, icons, _meta: meta },
    target,
    inputSchema: input?.jsonSchema ?? NO_INPUT,
    scopes,
    run: timeoutMs ? withDeadline(run, timeoutMs, name) : run,
    completers: new Map<string, Target>(),
    enabled: true,
  };
}

function parseTemplate(
  uri: string,
  inputSchema: JsonSchema,
  refuse: (message: string) => void,
): UriTemplate | undefined {
  let template;
  try {
    template = new UriTemplate(uri);
  } catch (error) {
    refuse(`has a bad template, ${uri}: ${messageOf(error)}. Write it as RFC 6570 does, such as note://{id}.`);
    return undefined;
  }
  const { variables } = template;
  if (!/^([a-z][a-z\d+.-]*:|\{)/i.test(uri)) refuse(`has a URI without a scheme, ${uri}. Write it like note://${uri}.`);
  const fields = fieldsOf(inputSchema);
  for (const name of requiredOf(inputSchema).filter((field) => !variables.includes(field))) {
    refuse(`needs ${name}, which ${uri} has no variable for. Add {${name}} to it, or make the field optional.`);
  }
  for (const name of variables.filter((variable) => fields.size > 0 && !fields.has(variable))) {
    refuse(`has no input field for {${name}} in ${uri}. Add the field, or rename the variable.`);
  }
  return variables.length > 0 ? template : undefined;
}

/** Works out all that listing and calling an item will need. */
export function buildItem(declaration: Declaration, plans: Plans, problems: Problems): Item {
  const { target } = declaration;
  const { where } = target;
  checkOptionNames(declaration.options, ITEM_OPTIONS[declaration.kind], where, problems);
  const base = common(declaration, plans, problems);
  const { key: name, inputSchema } = base;
  if (declaration.kind === 'tool' ? !TOOL_NAME.test(name) : name === '') {
    problems.add(
      'BAD_NAME',
      where,
      `is named "${name}". Give a \`name\` of 1 to 128 letters, digits, "_", "-" or ".".`,
    );
  }

  switch (declaration.kind) {
    case 'tool': {
      const { annotations, output: source, task } = declaration.options;
      if (![undefined, 'optional', 'required'].includes(task))
        problems.add('BAD_OPTION', where, `has task ${JSON.stringify(task)}. Give 'optional' or 'required'.`);
      const output = source && plans.output(source, where, problems);
      const mirrored = mirroredArguments(inputSchema, (cause) =>
        problems.add('BAD_HEADER', where, `has a bad x-mcp-header: ${cause}. Mend it, or remove the mark.`),
      );
      const listing = { ...base.listing, inputSchema, outputSchema: output?.jsonSchema, annotations };
      return { ...base, kind: 'tool', listing, output, mirrored, task };
    }
    case 'resource': {
      const { uri, options } = declaration;
      const { mimeType, annotations, cache } = options;
      checkOptionNames(cache ?? {}, ['ttlMs', 'scope'], `${where}.cache`, problems);
      if (cache?.ttlMs !== undefined && !(Number.isSafeInteger(cache.ttlMs) && cache.ttlMs >= 0))
        problems.add('BAD_OPTION', where, `has cache.ttlMs ${cache.ttlMs}. Give a whole number, 0 or more.`);
      const template = parseTemplate(uri, inputSchema, (message) => problems.add('BAD_TEMPLATE', where, message));
      const listing = { [template ? 'uriTemplate' : 'uri']: uri, ...base.listing, mimeType, annotations };
      return { ...base, kind: 'resource', key: uri, listing, template, mimeType, cache };
    }
    case 'prompt': {
      const required = requiredOf(inputSchema);
      const args = [...fieldsOf(inputSchema)].map(([field, { title, description }]) => ({
        name: field,
        title,
        description,
        required: required.includes(field),
      }));
      // Clients show a prompt's arguments as a form, and send what was left blank as empty text.
      const isFilled = ([field, value]: [string, unknown]) => value !== '' || required.includes(field);
      const run: typeof base.run = (raw, call) =>
        base.run(isObject(raw) ? Object.fromEntries(Object.entries(raw).filter(isFilled)) : raw, call);
      return { ...base, kind: 'prompt', run, listing: { ...base.listing, arguments: args } };
    }
  }
}

const COMMON = ['name', 'title', 'description', 'input', 'icons', 'meta', 'scopes', 'timeoutMs'] as const;

/** The names of each kind's options. */
export const ITEM_OPTIONS = {
  tool: [...COMMON, 'output', 'annotations', 'groups', 'task'] satisfies (keyof ToolOptions)[],
  resource: [...COMMON, 'mimeType', 'annotations', 'cache'] satisfies (keyof ResourceOptions)[],
  prompt: [...COMMON] satisfies (keyof PromptOptions)[],
};
