// Documents often have a base list its subtypes in `oneOf`, while each of those extends the base in `allOf`.
import type { Document } from './document.js';
import { isObject, type Json, listOf } from './json.js';

/** Whether `schema` is among some others, or among what they are composed of. */
function isAmong(schema: Json, others: unknown[], document: Document): boolean {
  const found = new Set(others);
  for (const one of found) {
    if (!isObject(one)) continue;
    if (typeof one.$ref === 'string') found.add(document.target(one.$ref));
    for (const part of [one.allOf, one.anyOf, one.oneOf].flatMap(listOf)) found.add(part);
  }
  return found.has(schema);
}

/** A part of a schema's `allOf`. A base that lists that schema comes without its list, which would lead in a circle. */
export function asBaseOf(schema: Json, part: unknown, document: Document): unknown {
  const { anyOf, oneOf, discriminator: _, ...base } = document.resolved(part);
  return isAmong(schema, [anyOf, oneOf].flatMap(listOf), document) ? base : part;
}
