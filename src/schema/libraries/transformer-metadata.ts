// With library-build.ts, the only file that reads class-transformer's private parts.
import type {
  ExcludeMetadata,
  ExposeMetadata,
  TransformationType,
  TransformMetadata,
  TypeMetadata,
} from 'class-transformer';
import type { Class } from '../../api/schema-source.js';
import type { Direction } from '../values/faults.js';
import { lineageOf } from '../class/lineage.js';
import { lazyModule } from '../load.js';

type ByClass<T> = Map<object, Map<string | undefined, T>>;

interface Storage {
  _typeMetadatas: ByClass<TypeMetadata>;
  _exposeMetadatas: ByClass<ExposeMetadata>;
  _excludeMetadatas: ByClass<ExcludeMetadata>;
  _transformMetadatas: ByClass<TransformMetadata[]>;
  findTransformMetadatas(type: Class, property: string, way: TransformationType): TransformMetadata[];
}

/** class-transformer's `TransformationType`, by value, since importing the enum would load the library. */
export const WAY = { input: 0, output: 1 } as unknown as Record<Direction, TransformationType>;

const storageModule = lazyModule<{ defaultMetadataStorage: Storage }>('class-transformer/cjs/storage.js');
const storage = () => storageModule().defaultMetadataStorage;

/** What class-transformer's decorators say about one class, for values that go one way. */
export class Conversions {
  readonly #types: Map<string | undefined, TypeMetadata>;
  readonly #exposed: Map<string | undefined, ExposeMetadata>;
  readonly #excluded: Map<string | undefined, ExcludeMetadata>;
  readonly #transformed: Map<string | undefined, TransformMetadata[]>;

  constructor(
    private readonly type: Class,
    private readonly direction: Direction,
    private readonly groups: readonly string[] = [],
  ) {
    this.#types = inherited(storage()._typeMetadatas, type);
    this.#exposed = inherited(storage()._exposeMetadatas, type);
    this.#excluded = inherited(storage()._excludeMetadatas, type);
    this.#transformed = inherited(storage()._transformMetadatas, type);
  }

  /** The properties that `@Type` or `@Expose` declares. */
  get properties(): string[] {
    return [...this.#types.keys(), ...this.#exposed.keys()].filter((property) => property !== undefined);
  }

  /** The groups that its `@Expose` and `@Transform` decorators name. */
  get namedGroups(): string[] {
    const transforms = [...this.#transformed.keys()].flatMap((property) => this.#allTransformsOf(property ?? ''));
    return [...this.#exposed.values(), ...transforms].flatMap(({ options }) => options.groups ?? []);
  }

  typeOf(property: string): TypeMetadata | undefined {
    return this.#types.get(property);
  }

  keyOf(property: string): string {
    return this.#exposed.get(property)?.options.name ?? property;
  }

  /** Whether a property is excluded, or is exposed only to groups that were not asked for. */
  hides(property: string): boolean {
    const exposed = this.#exposed.get(property);
    if (this.#applies(this.#excluded.get(property)) || !this.#isAskedFor(exposed?.options.groups)) return true;
    const hiddenByDefault = this.#excluded.has(undefined) && !this.#exposed.has(undefined);
    return hiddenByDefault && !this.#applies(exposed);
  }

  transformsOf(property: string): TransformMetadata['transformFn'][] {
    return this.#allTransformsOf(property)
      .filter(({ options }) => this.#isAskedFor(options.groups))
      .map(({ transformFn }) => transformFn);
  }

  #allTransformsOf(property: string): TransformMetadata[] {
    if (!this.#transformed.has(property)) return [];
    return storage().findTransformMetadatas(this.type, property, WAY[this.direction]);
  }

  /** Whether class-transformer would apply a decorator that has these groups. */
  #isAskedFor(own: string[] | undefined): boolean {
    if (this.groups.length === 0) return !own?.length;
    return own?.some((group) => this.groups.includes(group)) ?? true;
  }

  #applies(metadata: ExposeMetadata | ExcludeMetadata | undefined): boolean {
    if (!metadata) return false;
    const { toClassOnly = false, toPlainOnly = false } = metadata.options;
    return toClassOnly === toPlainOnly || toClassOnly === (this.direction === 'input');
  }
}

/** Gives one class the conversions of another, for the properties that `keep` chooses. */
export function copyConversions(from: Class, to: Class, keep: (property: string) => boolean): void {
  const { _typeMetadatas, _exposeMetadatas, _excludeMetadatas, _transformMetadatas } = storage();
  const chosen = <T>(entries: Iterable<[string | undefined, T]>) =>
    new Map([...entries].filter(([property]) => property === undefined || keep(property)));
  for (const table of [_typeMetadatas, _exposeMetadatas, _excludeMetadatas] as ByClass<unknown>[]) {
    table.set(to, chosen(inherited(table, from)));
  }
  // Transforms add up along a lineage, and the library runs each list from its end.
  const transforms = new Map<string | undefined, TransformMetadata[]>();
  for (const ancestor of lineageOf(from)) {
    for (const [property, own] of _transformMetadatas.get(ancestor) ?? []) {
      transforms.set(property, [...own, ...(transforms.get(property) ?? [])]);
    }
  }
  _transformMetadatas.set(to, chosen(transforms));
}

function inherited<T>(table: ByClass<T>, type: Class): Map<string | undefined, T> {
  const merged = new Map<string | undefined, T>();
  for (const ancestor of lineageOf(type)) table.get(ancestor)?.forEach((value, key) => merged.set(key, value));
  return merged;
}
