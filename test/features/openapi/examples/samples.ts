// Values for a document's schemas. They come from the document and not from a tool's listing, so a field that the
// listing lost shows as a difference.

/** A document with each reference replaced by its target. It may then hold itself. */
export function dereferenced(document: any) {
  const targetOf = (node: any): any => {
    if (typeof node?.$ref !== 'string') return node;
    const steps = decodeURIComponent(node.$ref).split('/').slice(1);
    return targetOf(steps.reduce((at, step) => targetOf(at)[step.replaceAll('~1', '/')], document));
  };
  const found = new Set([document]);
  for (const node of found)
    for (const key of Object.keys(node)) if (node[key] instanceof Object) found.add((node[key] = targetOf(node[key])));
  return document;
}

/** How a value is chosen. */
export interface Choice {
  /** Whether optional parameters and fields are given. */
  isFull: boolean;
  /** Which of several variants, types or choices is taken, counting round. */
  variant: number;
  /** The text for a string without rules. */
  text: string;
}

/** Stands for a file, which each side takes in its own way. */
export class Upload {
  readonly bytes = Buffer.from([0, 255, 13, 10, 128]);
}

const FORMATS: Record<string, string> = {
  date: '2026-01-02',
  'date-time': '2026-01-02T03:04:05Z',
  time: '03:04:05Z',
  duration: 'P3D',
  email: 'ada@example.com',
  hostname: 'example.com',
  ipv4: '192.0.2.1',
  ipv6: '2001:db8::1',
  uri: 'https://example.com/a?b=c',
  url: 'https://example.com/a?b=c',
  uuid: '3fa85f64-5717-4562-b3fc-2c963f66afa6',
  byte: 'YQ==',
  'uri-reference': '../a',
  'uri-template': '/a/{b}',
  'json-pointer': '/a/0',
  'relative-json-pointer': '1/a',
};

const FOR_PATTERNS = [
  'a1b',
  'v1.2.3',
  '#aabbcc',
  'a.json',
  'a'.repeat(32),
  'a'.repeat(24),
  `/images/${'a'.repeat(24)}`,
  '/branches/1/categories/guides/a',
  '/branches/1/guides/a',
  '/branches/1/apis/a.json',
  '/branches/1/custom_pages/a',
  '/branches/1/recipes/a',
  '/changelogs/a',
];

function stringFor({ format, pattern, minLength = 0, maxLength, example }: any, text: string) {
  if (format === 'binary') return new Upload();
  const fitted = (one: string) => one.padEnd(minLength, 'a').slice(0, maxLength);
  if (!pattern) return FORMATS[format] ?? fitted(text);
  const found = [example, FORMATS[format], ...FOR_PATTERNS.map(fitted)].find(
    (one) => one && new RegExp(pattern).test(one),
  );
  if (found === undefined) throw new Error(`No sample fits ${pattern}`);
  return found;
}

function numberFor({ minimum, maximum, exclusiveMinimum, exclusiveMaximum, multipleOf = 1 }: any, wanted: number) {
  const least = typeof exclusiveMinimum === 'number' ? exclusiveMinimum + 1 : minimum + Number(!!exclusiveMinimum);
  const most = typeof exclusiveMaximum === 'number' ? exclusiveMaximum - 1 : maximum - Number(!!exclusiveMaximum);
  if (Number.isFinite(least)) return Math.ceil(least / multipleOf) * multipleOf;
  return most < wanted * multipleOf ? Math.floor(most / multipleOf) * multipleOf : wanted * multipleOf;
}

/** A schema with its `allOf`, and one of its variants, joined into it. */
function flattened(schema: any, choice: Choice, through: unknown[] = []): any {
  if (through.includes(schema)) return {};
  const { allOf = [], oneOf, anyOf, ...own } = schema;
  const variants = oneOf ?? anyOf;
  const isSettled = !variants || variants.some((one: unknown) => through.includes(one));
  return [...allOf, ...(isSettled ? [] : [variants[choice.variant % variants.length]])]
    .map((part) => flattened(part, choice, [...through, schema]))
    .reduce(
      (all, part) => ({
        ...all,
        ...part,
        ...(part.properties && { properties: { ...all.properties, ...part.properties } }),
        required: [all.required ?? [], part.required ?? []].flat(),
      }),
      own,
    );
}

/** A value that fits a schema. Where a schema holds itself, the inner one has only what it requires. */
export function sampleOf(given: any = {}, outer: Choice, through: unknown[] = []): unknown {
  const choice = through.includes(given) ? { ...outer, isFull: false } : outer;
  const schema = flattened(given, choice);
  const pick = (among: any[]) => among[choice.variant % among.length];
  const inner = (child: unknown) => sampleOf(child, choice, [...through, given]);
  const usual = schema.properties || schema.additionalProperties ? 'object' : schema.items ? 'array' : 'string';
  const type = pick([schema.type ?? usual].flat());
  if ('const' in schema) return schema.const;
  if (schema.enum?.length && type !== 'array')
    return pick(schema.enum.filter((one: unknown) => one !== '' || type === 'string'));
  if (type === 'null') return null;
  if (type === 'file') return new Upload();
  if (type === 'boolean') return choice.variant % 2 === 0;
  if (type === 'integer' || type === 'number')
    return numberFor(schema, type === 'number' && !schema.multipleOf ? 1.5 : 7);
  if (type === 'array') {
    const length = Math.min(Math.max(through.includes(given) ? 0 : 2, schema.minItems ?? 0), schema.maxItems ?? 99);
    const item = (at: number) =>
      sampleOf(schema.items, { ...choice, variant: choice.variant + at, text: choice.text + at }, [...through, given]);
    return Array.from({ length }, (_, at) => item(at));
  }
  if (type !== 'object') return stringFor(schema, choice.text);
  const isWanted = ([name, field]: [string, any]) =>
    !flattened(field, choice).readOnly &&
    !(field === given && through.includes(given)) &&
    (choice.isFull || [schema.required].flat().includes(name));
  const { properties, additionalProperties: more = !properties } = schema;
  const undeclared = [schema.required].flat().filter((name) => typeof name === 'string' && !properties?.[name]);
  const fields = [...Object.entries(properties ?? {}).filter(isWanted), ...undeclared.map((name) => [name, {}])];
  if (more && (choice.isFull || !properties)) fields.push(['more', more === true ? {} : more]);
  return Object.fromEntries(fields.map(([name, field]) => [name, inner(field)]));
}
