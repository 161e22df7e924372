// A document's operations as tools in the catalog.
import type { ToolAnnotations } from '@modelcontextprotocol/client';
import { BootError, type Catalog, type Context, type Discovery } from '../../index.js';
import { type Call, callerFor } from './call.js';
import type { Document } from './document.js';
import { type Endpoint, endpointReader } from './endpoint.js';
import { reasonOf } from './faults.js';
import { flagOf, type Json, objectOf, textOf } from './json.js';
import { type Operation, operationsAt } from './operations.js';
import { type OpenApiOptions, TIMEOUT_MS } from './options.js';
import { Routes } from './routes.js';
import { namerFor, overrideOf, select } from './selection.js';

/** The longest description that every model provider takes. */
const MAX_DESCRIPTION_LENGTH = 1024;

function annotationsFor(method: string): ToolAnnotations {
  if (['GET', 'HEAD', 'OPTIONS', 'TRACE'].includes(method)) return { readOnlyHint: true, idempotentHint: true };
  // A POST may only add something or may do anything, so it keeps the protocol's careful default.
  if (method === 'POST') return { readOnlyHint: false, idempotentHint: false };
  return { readOnlyHint: false, destructiveHint: true, idempotentHint: method !== 'PATCH' };
}

function descriptionOf({ fields, pathFields, route }: Operation): string {
  const from = (textOf(fields.summary) ?? textOf(fields.description)) ? fields : pathFields;
  const [summary = '', details = ''] = [textOf(from.summary), textOf(from.description)];
  const words = details.startsWith(summary) ? details : `${summary}\n\n${details}`.trim();
  const text = (flagOf(fields.deprecated) ? 'Deprecated. ' : '') + (words || route);
  if (text.length <= MAX_DESCRIPTION_LENGTH) return text;
  return `${text.slice(0, MAX_DESCRIPTION_LENGTH - 1).replace(/\s\S{0,40}$|\p{Surrogate}$/u, '')}…`;
}

/** Adds a document's operations to the catalog, and gives their names. One that cannot be served gets a warning. */
export async function addTools(
  document: Document,
  options: OpenApiOptions,
  catalog: Catalog,
  discovery: Discovery,
): Promise<string[]> {
  async function orSkip<T>(what: string, work: () => T): Promise<T | undefined> {
    try {
      return await document.reading(work);
    } catch (error) {
      const isBadSchema = error instanceof BootError && error.problems.every(({ code }) => code === 'BAD_SCHEMA');
      if (error instanceof BootError && !isBadSchema) throw error;
      const fix = `Mend it in ${document.url ? document.where : 'the document'}.`;
      discovery.warn('SKIPPED_OPERATION', `skips ${what}: ${reasonOf(error)}.`, fix);
      return undefined;
    }
  }

  const operations: Operation[] = [];
  for (const [path, entry] of Object.entries(objectOf(document.root.paths)))
    if (!path.startsWith('x-'))
      operations.push(...((await orSkip(path, () => operationsAt(path, entry, document))) ?? []));

  const routes = new Routes();
  const [nameOf, endpointOf, call] = [
    namerFor(operations, options),
    endpointReader(document, options),
    callerFor(options, routes, discovery),
  ];
  const served = new Map<Operation, string>();
  for (const operation of select(operations, options)) {
    const { id, route, method, fields } = operation;
    const { description = descriptionOf(operation), annotations } = overrideOf(operation, options);
    const name = nameOf(operation);
    await orSkip(id ? `${id} (${route})` : route, () => {
      const endpoint = endpointOf(operation);
      catalog.add({
        kind: 'tool',
        name,
        title: textOf(fields.summary),
        description,
        annotations: Object.assign(annotationsFor(method), annotations),
        input: endpoint.input.schema,
        timeoutMs: options.timeoutMs ?? TIMEOUT_MS,
        handler: handlerFor(call, endpoint),
      });
      served.set(operation, name);
    });
  }
  for (const operation of operations) routes.add(operation.method, operation.path, served.get(operation) ?? '');
  return [...served.values()];
}

/** Made apart from the work at the start, whose closures would keep the whole document in memory. */
const handlerFor = (call: Call, endpoint: Endpoint) => (args: Json, ctx: Context) => call(endpoint, args, ctx);
