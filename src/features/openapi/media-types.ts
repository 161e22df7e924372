import { textOf } from './json.js';

/** A media type without its parameters, in lower case. */
export const essenceOf = (type: string) => (type.split(';', 1)[0] ?? '').trim().toLowerCase();

/** The first of a list of media types, unless it has a wildcard. */
export const exactType = (types: unknown) =>
  textOf(types)
    ?.split(',')
    .map(textOf)
    .find((type) => !type?.includes('*'));

/** Whether a media type is JSON. */
export const isJson = (type: string) => /[/+]json$/.test(essenceOf(type));

/** Whether a media type is read as text. */
export const isText = (type: string) =>
  /^text\/|[/+-](json|jsonl|ndjson|json-seq|xml|yaml|javascript|graphql|sql|urlencoded)$/.test(essenceOf(type));

/** The media type of a URL-encoded form. */
export const FORM = 'application/x-www-form-urlencoded';

/** The media type of a form with files. */
export const MULTIPART = 'multipart/form-data';

/** The media type of bytes that are not known to be anything else. */
export const BYTES = 'application/octet-stream';
