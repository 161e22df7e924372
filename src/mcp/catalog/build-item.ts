import { inspect } from 'node:util';
import type { PromptOptions, ResourceOptions, ToolOptions } from '../../api/options.js';
import type { JsonSchema } from '../../api/schema-source.js';
import { messageOf } from '../../common/errors.js';
import { checkOptionNames } from '../../common/option-names.js';
import type { Problems } from '../../common/problems.js';
import type { Step } from '../../router/attempt.js';
import { Deadline } from '../../router/deadline.js';
import type { BoundPlan, Plans } from '../../router/plans.js';
import { intercepted, type Target } from '../../router/target.js';
import { andThen } from '../../util/awaitable.js';
import { isObject, toJson } from '../../util/json.js';
import { isWorkerd } from '../../util/workerd.js';
import { asMcpAttempt } from '../call.js';
import type { ProtocolFeature, ToolHooks } from '../feature.js';
import { mirroredArguments } from '../http/mirrored-headers.js';
import { fitOptions } from '../outgoing/options.js';
import { compiledTool, prompt, resource, resourceTemplate } from '../outgoing/parts.js';
import { fieldsOf, type Item } from './items.js';
import { UriTemplate } from './uri-template.js';

/** What a decorator, or `Catalog.add`, says of an item. */
export type Declaration = { target: Target } & (
  | { kind: 'tool'; options: ToolOptions }
  | { kind: 'resource'; uri: string; options: ResourceOptions }
  | { kind: 'prompt'; options: PromptOptions }
);

const TOOL_NAME = /^[\w.-]{1,128}$/;

const NO_INPUT: JsonSchema = { type: 'object', properties: {} };

const requiredOf = (schema: JsonSchema) => (Array.isArray(schema.required) ? (schema.required as string[]) : []);

/** What building an item needs of its app. */
export interface ItemParts {
  readonly plans: Plans;
  readonly features: readonly ProtocolFeature[];
}

/** The input's three steps, the interceptors and the method, under the item's deadline if it has one. */
function stepsOf(
  { kind, target, options }: Declaration,
  input: BoundPlan | undefined,
  hooks: readonly ToolHooks[],
): Step {
  const { timeoutMs } = options;
  const method: Step = (value, attempt) => {
    for (const hook of hooks) hook.beforeMethod(asMcpAttempt(attempt).call);
    return target.invoke(value, attempt);
  };
  const timedMethod: Step = (value, attempt) => attempt.deadline?.runMethod(method, value, attempt);
  const wrapped = intercepted(target, timeoutMs && target.interceptors.length > 0 ? timedMethod : method);
  const run: Step = (raw, attempt) =>
    andThen(input ? input.run(raw, attempt) : kind === 'resource' ? raw : {}, (value) => wrapped(value, attempt));
  return timeoutMs ? (raw, attempt) => new Deadline(timeoutMs, target.item.name).runItem(run, raw, attempt) : run;
}

function commonParts(declaration: Declaration, plans: Plans, hooks: readonly ToolHooks[], problems: Problems) {
  const { kind, target, options } = declaration;
  const { name, meta } = target.item;
  const { title, description, icons, scopes = [], timeoutMs } = options;
  const groups = kind === 'tool' ? options.groups : undefined;
  const input = plans.inputOf(target, options.input, problems, { comesAsText: kind !== 'tool', groups });
  if (timeoutMs !== undefined && !(timeoutMs > 0 && timeoutMs < 2 ** 31)) {
    const message = `has timeoutMs ${timeoutMs}. Give a positive number below 2^31, or leave it out.`;
    problems.add('BAD_OPTION', target.where, message);
  }
  return {
    key: name,
    listing: { name, title, description, icons, _meta: meta },
    target,
    inputSchema: input?.jsonSchema ?? NO_INPUT,
    scopes,
    run: stepsOf(declaration, input, hooks),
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
export function buildItem(declaration: Declaration, { plans, features }: ItemParts, problems: Problems): Item {
  const { target } = declaration;
  const { where } = target;
  checkOptionNames(declaration.options, ITEM_OPTIONS[declaration.kind], where, problems);
  const hooks = features.flatMap((feature) =>
    declaration.kind === 'tool' ? (feature.hooksFor(declaration.options, where, problems) ?? []) : [],
  );
  const base = commonParts(declaration, plans, hooks, problems);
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
      const { annotations, output: source, questions } = declaration.options;
      if (![undefined, 'wait'].includes(questions))
        problems.add('BAD_OPTION', where, `has questions ${toJson(questions)}. Give 'wait', or leave it out.`);
      if (isWorkerd && questions === 'wait')
        problems.add(
          'BAD_OPTION',
          where,
          "has questions: 'wait', but workerd cannot keep a call past its request. Leave it out.",
        );
      const output = source && plans.output(source, target, problems);
      const mirrored = mirroredArguments(inputSchema, (cause) =>
        problems.add('BAD_HEADER', where, `has a bad x-mcp-header: ${cause}. Mend it, or remove the mark.`),
      );
      const entry = { ...base.listing, inputSchema, outputSchema: output?.jsonSchema, annotations };
      // An input that is no object has been reported already.
      const listing = inputSchema.type === 'object' ? fitOptions(compiledTool, entry, where, problems) : entry;
      // `kind` comes before the spread, so that V8 gives all tools one shape.
      return { kind: 'tool', ...base, listing, output, mirrored, hooks, waits: questions === 'wait' };
    }
    case 'resource': {
      const { uri, options } = declaration;
      const { mimeType, annotations, cache } = options;
      checkOptionNames(cache ?? {}, ['ttlMs', 'scope'], `${where}.cache`, problems);
      if (cache?.ttlMs !== undefined && !(Number.isSafeInteger(cache.ttlMs) && cache.ttlMs >= 0))
        problems.add('BAD_OPTION', where, `has cache.ttlMs ${inspect(cache.ttlMs)}. Give a whole number, 0 or more.`);
      if (!['private', 'public'].includes(cache?.scope ?? 'private'))
        problems.add('BAD_OPTION', where, "has an unknown cache.scope. Give 'private' or 'public'.");
      const template = parseTemplate(uri, inputSchema, (message) => problems.add('BAD_TEMPLATE', where, message));
      const entry = { [template ? 'uriTemplate' : 'uri']: uri, ...base.listing, mimeType, annotations };
      const listing = fitOptions(template ? resourceTemplate : resource, entry, where, problems);
      return {
        ...base,
        kind: 'resource',
        key: uri,
        listing,
        template,
        mimeType: listing.mimeType as string | undefined,
        cache,
      };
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
      const run: typeof base.run = (raw, attempt) =>
        base.run(isObject(raw) ? Object.fromEntries(Object.entries(raw).filter(isFilled)) : raw, attempt);
      const listing = fitOptions(prompt, { ...base.listing, arguments: args }, where, problems);
      return { ...base, kind: 'prompt', run, listing };
    }
  }
}

const COMMON = ['name', 'title', 'description', 'input', 'icons', 'meta', 'scopes', 'timeoutMs'] as const;

/** The names of each kind's options. */
export const ITEM_OPTIONS = {
  tool: [...COMMON, 'output', 'annotations', 'groups', 'task', 'questions'] satisfies (keyof ToolOptions)[],
  resource: [...COMMON, 'mimeType', 'annotations', 'cache'] satisfies (keyof ResourceOptions)[],
  prompt: [...COMMON] satisfies (keyof PromptOptions)[],
};
