// A document's files, and the references between them. A file is read when a reference first leads to it.
import { bootError, Unservable } from './faults.js';
import { isObject, type Json, objectOf, own } from './json.js';
import type { OpenApiOptions } from './options.js';
import { addressOf, readSource, shown } from './source.js';

type Reader = (url: URL, onlyTo?: string) => ReturnType<typeof readSource>;

/** Stops synchronous work that has met a file which has not been read. `Document.reading` does it again. */
class UnreadFile extends Error {
  constructor(readonly url: URL) {
    super(url.href);
  }
}

/** Every object in some data, once each, though YAML's aliases may repeat or nest one. */
function* objectsIn(data: unknown): Generator<Json> {
  const found = new Set([data]);
  for (const node of found) {
    if (isObject(node)) yield node;
    for (const child of Object.values(node ?? {})) if (typeof child === 'object') found.add(child);
  }
}

function atFragment(data: unknown, fragment: string): unknown {
  const pointer = fragment.replace(/(%[\da-f]{2})+/gi, (escapes) =>
    Buffer.from(escapes.replaceAll('%', ''), 'hex').toString(),
  );
  if (pointer !== '' && !pointer.startsWith('/')) return [...objectsIn(data)].find((node) => node.$anchor === pointer);
  const steps = pointer.split('/').slice(1);
  return steps.reduce(
    (node, step) => own(Object(node) as Json, step.replaceAll('~1', '/').replaceAll('~0', '~')),
    data,
  );
}

const withoutFragment = (url: URL) => url.href.replace(/#.*/, '');

/** A Swagger or OpenAPI document. */
export class Document {
  readonly version: '2.0' | '3.0' | '3.1';
  /** How errors name it. */
  readonly where: string;
  /** The data of each file that has been read, by its address. */
  readonly #files = new Map<string, unknown>();
  readonly #targets = new Map<string, unknown>();

  private constructor(
    readonly root: Json,
    readonly url: URL | undefined,
    private readonly read: Reader,
  ) {
    this.where = url ? shown(url) : 'openapi';
    if (url) this.#files.set(withoutFragment(url), root);
    // YAML reads an unquoted 2.0 as the number 2.
    const given = root.openapi ?? root.swagger;
    const version = typeof given === 'number' ? given.toFixed(1) : given;
    const known = (['2.0', '3.0', '3.1'] as const).find((one) => `${String(version)}.`.startsWith(`${one}.`));
    if (!known) {
      const cause = given === undefined ? 'has no `openapi` or `swagger` field' : `has the version ${String(version)}`;
      throw bootError('BAD_DOCUMENT', this.where, `${cause}. Give Swagger 2.0, or OpenAPI 3.0 or 3.1.`);
    }
    this.version = known;
    const needsNone = known === '3.1' && root.paths === undefined && (root.webhooks ?? root.components) !== undefined;
    if (!isObject(root.paths) && !needsNone)
      throw bootError('BAD_DOCUMENT', this.where, 'has no object of `paths`. Put each path under its own key there.');
  }

  /** Reads the document that the options name, or throws a `BootError`. */
  static async open(options: OpenApiOptions, onRead?: (url: URL) => void): Promise<Document> {
    const read: Reader = (url, onlyTo) => {
      onRead?.(url);
      return readSource(url, options, onlyTo);
    };
    const address = addressOf(options.document);
    const { url, data } = address ? await read(address) : { url: undefined, data: options.document };
    return new Document(objectOf(data), url, read);
  }

  /** Does work that follows references, and reads the files that it needs. The work may be begun several times. */
  async reading<T>(work: () => T): Promise<T> {
    for (;;) {
      try {
        return work();
      } catch (error) {
        if (!(error instanceof UnreadFile)) throw error;
        await this.#load(error.url);
      }
    }
  }

  /** What a reference points at. */
  target(reference: string): unknown {
    const found = this.#targets.get(reference) ?? this.#find(reference);
    if (found == null) throw new Unservable(`its reference ${reference} points at nothing`);
    this.#targets.set(reference, found);
    return found;
  }

  /** A path, parameter, body or response, with any reference followed. What stands beside a reference wins. */
  resolved(node: unknown, through: string[] = []): Json {
    const { $ref } = objectOf(node);
    if (typeof $ref !== 'string') return objectOf(node);
    if (through.includes($ref)) throw new Unservable(`its reference ${$ref} leads back to itself`);
    const target = this.resolved(this.target($ref), [...through, $ref]);
    if (Object.keys(node as Json).length === 1) return target;
    const { $ref: _, ...beside } = node as Json;
    return { ...target, ...beside };
  }

  #find(reference: string): unknown {
    if (reference.startsWith('#')) return atFragment(this.root, reference.slice(1));
    const { url: home } = this;
    if (!home) throw new Unservable(`it refers to ${reference}, and a document that is an object has no other files`);
    if (!URL.canParse(reference, home.href)) return undefined;
    const url = new URL(reference, home);
    if (url.protocol !== home.protocol || url.host !== home.host)
      throw new Unservable(`it refers to ${reference}, which is not on the document's origin`);
    if (!this.#files.has(withoutFragment(url))) throw new UnreadFile(url);
    return atFragment(this.#files.get(withoutFragment(url)), url.hash.slice(1));
  }

  /** A file's references are made absolute, so that its parts can be read without knowing where they came from. */
  async #load(address: URL): Promise<void> {
    const { url, data } = await this.read(address, address.origin);
    for (const node of objectsIn(data))
      if (typeof node.$ref === 'string' && URL.canParse(node.$ref, url.href)) node.$ref = new URL(node.$ref, url).href;
    this.#files.set(withoutFragment(address), data).set(withoutFragment(url), data);
  }
}
