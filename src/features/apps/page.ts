import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import type { ViewOptions } from './options.js';

/** A view's HTML as it is now. Throws, naming the file, if there is nothing to show. */
export function readPage({ html }: ViewOptions): string {
  if (typeof html === 'string') return html;
  let text;
  try {
    text = new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(html));
  } catch (cause) {
    const { code, message } = cause as NodeJS.ErrnoException;
    const reason = code === 'ENOENT' ? 'does not exist' : `cannot be read (${message})`;
    throw new Error(`${fileURLToPath(html)} ${reason}`, { cause });
  }
  if (text.trim() === '') throw new Error(`${fileURLToPath(html)} is empty`);
  return text;
}
