// What a method returns, as the protocol's values.
import type { ContentBlock } from '@modelcontextprotocol/server';
import { base64, isBlock } from '../../api/content.js';
import { messageOf } from '../../common/errors.js';
import { isObject, type JsonObject, toJson } from '../../util/json.js';

/** A text block. */
export const textBlock = (text: string): ContentBlock => ({ type: 'text', text });

function losingNothing(_key: string, value: unknown): unknown {
  if (typeof value === 'bigint') return value.toString();
  if (value instanceof Map) return Object.fromEntries(value);
  if (value instanceof Set) return [...value];
  if (value instanceof Promise) throw new Error('it holds a promise, which must be awaited');
  const isIterator = isObject(value) && typeof value.next === 'function';
  if (isIterator) throw new Error('it holds an iterator, whose items must be gathered into an array');
  return value;
}

/** Data as JSON text. Throws, naming the method, for what JSON cannot hold. */
export function jsonText(value: unknown, where: string): string {
  let text: string | undefined;
  try {
    text = toJson(value);
    // What JSON has no form for comes out as `{}`. A replacer is slow, so only such texts get one.
    if ((text as string | undefined)?.includes('{}')) text = JSON.stringify(value, losingNothing);
  } catch (cause) {
    throw new Error(`${where} returned a value that cannot be serialised: ${messageOf(cause)}`, { cause });
  }
  if ((text as string | undefined) === undefined)
    throw new Error(`${where} returned a ${typeof value}, which cannot be serialised`);
  return text;
}

/** The blocks that a value stands for, if it is text, a block, or a list with blocks in it. */
export function blocksOf(value: unknown, where: string): ContentBlock[] | undefined {
  if (typeof value === 'string') return [textBlock(value)];
  if (isBlock(value)) return [value];
  if (!Array.isArray(value) || !value.some(isBlock)) return undefined;
  return value.flatMap((part) => (part == null ? [] : (blocksOf(part, where) ?? textBlock(jsonText(part, where)))));
}

/** What a resource's method returned, as the contents of a read. */
export function resourceContents(
  value: unknown,
  uri: string,
  mimeType: string | undefined,
  where: string,
): JsonObject[] {
  if (value instanceof Uint8Array)
    return [{ uri, mimeType: mimeType ?? 'application/octet-stream', blob: base64(value) }];
  const blocks = blocksOf(value, where);
  if (!blocks) return [{ uri, mimeType: mimeType ?? 'application/json', text: jsonText(value, where) }];
  return blocks.map((block) => {
    if (block.type === 'text') return { uri, mimeType: mimeType ?? 'text/plain', text: block.text };
    if (block.type === 'resource') return { mimeType, ...block.resource, uri: block.resource.uri || uri };
    if (block.type === 'resource_link') throw new Error(`${where} returned a link, which a resource cannot hold`);
    return { uri, mimeType: block.mimeType, blob: block.data };
  });
}

/** What a prompt's method returned, as messages. A message holds one block, so several blocks make several. */
export function promptMessages(value: unknown, where: string): JsonObject[] {
  return [value].flat().flatMap((part) => {
    const isMessage = isObject(part) && (part.role === 'user' || part.role === 'assistant');
    const { role, content } = isMessage ? part : { role: 'user', content: part };
    const isPlainBlock = isMessage && isObject(content) && typeof content.type === 'string';
    const blocks = isPlainBlock ? [content] : blocksOf(content, where);
    if (!blocks)
      throw new Error(`${where} must return text, Content, or a list of { role: 'user' | 'assistant', content }`);
    return blocks.map((block) => ({ role, content: block }));
  });
}
