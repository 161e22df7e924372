// A reply as a tool's result. It is never held to the document's schema: APIs often break theirs.
import type { CallToolResult } from '@modelcontextprotocol/client';
import { isUtf8 } from 'node:buffer';
import { STATUS_CODES } from 'node:http';
import { Content } from '../../index.js';
import { type ApiReply, readBytes } from './http.js';
import { textOf } from './json.js';
import { BYTES, essenceOf, isJson, isText } from './media-types.js';

type Result = Partial<CallToolResult>;

const TEXT_BYTES = 100_000;
const BINARY_BYTES = 3_000_000;

const NEVER_TEXT = /^(image|audio|video|font)\/|^application\/(pdf|octet-stream)$/;

/** A number that JavaScript may round. A match inside a string costs only the structured copy. */
const LONG_NUMBER = /[:,[]\s*-?\d{16}/;

const textResult = (text: string): Result => ({ content: [Content.text(text)] });

function decode(bytes: Buffer, contentType: string, isCut: boolean): string {
  const charset = /charset="?([\w-]+)/i.exec(contentType)?.[1] ?? 'utf-8';
  try {
    // As a stream, a character that was cut in two is left out.
    return new TextDecoder(charset).decode(bytes, { stream: isCut });
  } catch {
    return bytes.toString();
  }
}

/** The status, and the headers that say what to do next. */
function statusLine({ status, reason, headers }: ApiReply): string {
  const hints = ['location', 'retry-after'].flatMap((name) =>
    headers[name] ? `${name}: ${headers[name] as string}` : [],
  );
  return (
    `${status} ${reason || (STATUS_CODES[status] ?? '')}`.trim() + (hints.length > 0 ? ` (${hints.join('; ')})` : '')
  );
}

function jsonResult(text: string): Result {
  try {
    const data: unknown = LONG_NUMBER.test(text) ? undefined : JSON.parse(text);
    return typeof data === 'object' && data !== null ? { structuredContent: data } : textResult(text);
  } catch {
    return textResult(text);
  }
}

function binaryResult(reply: ApiReply, status: string, bytes: Buffer, type: string, limit: number): Result {
  if (bytes.length > limit)
    return textResult(`${status}\n[The reply is ${type} of more than ${limit} bytes, so it was left out.]`);
  if (type.startsWith('image/')) return { content: [Content.image(bytes, type)] };
  if (type.startsWith('audio/')) return { content: [Content.audio(bytes, type)] };
  // The query may hold a key.
  return { content: [Content.resource({ uri: reply.url.origin + reply.url.pathname, mimeType: type, blob: bytes })] };
}

/** Reads a reply, as far as `resultBytes` allows. Its text passes through `hide`. */
export async function resultOf(
  reply: ApiReply,
  resultBytes: number | undefined,
  hide: (text: string) => string,
): Promise<Result> {
  const [textLimit, binaryLimit] = [resultBytes ?? TEXT_BYTES, resultBytes ?? BINARY_BYTES];
  const contentType = textOf(reply.headers['content-type']) ?? '';
  const type = essenceOf(contentType);
  const saysText = isText(type) || (contentType.includes('charset=') && !NEVER_TEXT.test(type));
  const bytes = await readBytes(reply.body, saysText ? textLimit : binaryLimit);
  const isError = reply.status >= 400;
  const status = hide(statusLine(reply));
  if (bytes.length === 0) return { ...textResult(status), ...(isError && { isError }) };

  const readsAsText = saysText || (!NEVER_TEXT.test(type) && isUtf8(bytes) && !bytes.includes(0));
  if (!readsAsText && !isError) return binaryResult(reply, status, bytes, type || BYTES, binaryLimit);
  const isCut = bytes.length > textLimit;
  let text = hide(decode(isCut ? bytes.subarray(0, textLimit) : bytes, contentType, isCut));
  if (isCut) text += `\n[The reply was cut at ${textLimit} bytes. Ask for less, such as a smaller page.]`;
  if (reply.status >= 300) return { ...textResult(`${status}\n${text}`), ...(isError && { isError }) };
  return isJson(type) && !isCut ? jsonResult(text) : textResult(text);
}

/** A result with remarks after its content, unless it is an error. */
export function withNotes(result: Result, notes: string[]): Result {
  if (notes.length === 0 || result.isError) return result;
  const { content = [Content.text(JSON.stringify(result.structuredContent))] } = result;
  return { ...result, content: [...content, ...notes.map((note) => Content.text(`[${note}]`))] };
}
