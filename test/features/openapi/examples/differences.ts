// Where our request is not swagger-client's, and why. The sections are those of OpenAPI 3.1.2. Each entry corrects
// swagger-client's request, and the result must then equal ours exactly.
import type { Call } from './calls.js';
import type { Part, Seen } from './wire.js';

interface Difference {
  name: string;
  /** How many of the documents' operations show it. */
  operations: number;
  /** The fields of the request that should be otherwise. */
  correct(theirs: Seen, call: Call): Seen | undefined | false;
}

const itemsOf = (value: any): string[] =>
  (Array.isArray(value) ? value : value instanceof Object ? Object.entries(value).flat() : [value]).map(String);
const encodedItems = (value: unknown) => itemsOf(value).map(encodeURIComponent);

const DELIMITERS: Record<string, string> = { spaceDelimited: ' ', pipeDelimited: '|' };

/** Corrects the parts of a multipart body. `rewrite` gets each one with its field's value and encoding. */
const inParts =
  (rewrite: (part: Part, value: any, encoding: any, at: number) => Part | Part[] | false) =>
  ({ parts }: Seen, { body, media }: Call) =>
    parts && {
      parts: parts.flatMap((part: Part, at: number) => {
        const first = parts.findIndex(({ name }: Part) => name === part.name);
        return rewrite(part, (body as any)?.[part.name], media?.encoding?.[part.name], at - first) || part;
      }),
    };

const bytesOf = (text: string) => Buffer.from(text).toString('latin1');

export const DIFFERENCES: Difference[] = [
  {
    // RFC 9110, 12.5.1: a request without the header takes any type, so the two mean the same.
    name: 'Accept is */* where no reply has a type',
    operations: 374,
    correct: ({ accept }) => accept === undefined && { accept: '*/*' },
  },
  {
    // OpenAPI lists what a server can send, and leaves the choice to the client. A model reads JSON best.
    name: 'Accept is JSON alone where there is a choice',
    operations: 49,
    correct: ({ accept }) => accept.split(', ').includes('application/json') && { accept: 'application/json' },
  },
  {
    // swagger-client sends only the last cookie. Parameter Object: `explode` is true by default for `form`, whose
    // values are percent-encoded. Appendix D: pairs in a cookie are joined by "; ", never by "&".
    name: 'Every cookie is sent',
    operations: 8,
    correct(_, { values }) {
      const pairs = values.flatMap(([{ in: place, name, explode = true }, value]): [string, unknown][] => {
        if (place !== 'cookie') return [];
        if (!explode || !(value instanceof Object)) return [[name, value]];
        return Object.entries(value).map(([key, item]) => [Array.isArray(value) ? name : key, item]);
      });
      return pairs.length > 0 && { cookie: pairs.map(([name, value]) => `${name}=${encodedItems(value)}`).join('; ') };
    },
  },
  {
    // Style Examples, as corrected in 3.0.4 and 3.1.1, and RFC 6570, 3.2.5: `.blue,black`.
    name: 'A label that is not exploded has commas',
    operations: 2,
    correct: ({ path }, { values }) => ({
      path: values
        .filter(([{ style, explode }]) => style === 'label' && !explode)
        .map(([, value]) => encodedItems(value))
        .reduce((text, items) => text.replace(`/.${items.join('.')}`, `/.${items.join(',')}`), path),
    }),
  },
  {
    // Style Examples: `R%20100` and `R%7C100`. Appendix E: a bare "|" is not allowed in a URL.
    name: 'A delimited query has its encoded delimiter, in an object too',
    operations: 4,
    correct: ({ query }, { values }) => ({
      query: query.map((pair: string) => {
        const [{ name, style } = {} as any, value] = values.find(([one]) => pair.startsWith(`${one.name}=`)) ?? [];
        return style in DELIMITERS
          ? `${name}=${encodedItems(value).join(encodeURIComponent(DELIMITERS[style]))}`
          : pair;
      }),
    }),
  },
  {
    // Encoding Object: the styles are those of a query, and percent-encoding "MUST NOT be applied" in multipart.
    name: 'A delimited part has its plain delimiter, in an object too',
    operations: 4,
    correct: inParts(
      (part, value, { style } = {}) =>
        style in DELIMITERS && { ...part, data: bytesOf(itemsOf(value).join(DELIMITERS[style])) },
    ),
  },
  {
    // Encoding `multipart` Media Types, and RFC 7578, 4.3: each item is a part, under the same name.
    name: 'A list without an encoding is one part for each item',
    operations: 2,
    correct: inParts(
      (part, value, encoding) =>
        !encoding && !part.filename && Array.isArray(value) && value.map((item) => ({ ...part, data: bytesOf(item) })),
    ),
  },
  {
    // Encoding Object: the default `contentType` of an object is application/json.
    name: 'A part that is an object says that it is JSON',
    operations: 3,
    correct: inParts(
      (part, value, encoding) => !encoding && value?.constructor === Object && { ...part, type: 'application/json' },
    ),
  },
  {
    // Style Examples leaves this undefined. The APIs that declare it read brackets, as they do for an object.
    name: 'A list in deepObject has indexes',
    operations: 2,
    correct: inParts(
      (part, value, { style } = {}, at) =>
        style === 'deepObject' && Array.isArray(value) && { ...part, name: `${part.name}[${at}]` },
    ),
  },
];
