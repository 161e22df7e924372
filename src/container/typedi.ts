// The only file that reads typedi's private parts.
import { Container, type ServiceMetadata, Token } from 'typedi';
import type { Class } from '../api/schema-source.js';
import type { Identifier } from '../decorators/module.js';

/** What typedi's own `@Service()` or `Container.set` recorded for an identifier. */
export function registration(id: Identifier): ServiceMetadata | undefined {
  const { services } = Container.of(undefined) as unknown as { services: ServiceMetadata[] };
  return services.find((service) => service.id === id);
}

/** One `@Inject`. It has no `id` where typedi cannot tell what is meant. */
export interface Injection {
  index?: number;
  property?: string;
  id?: Identifier;
}

/** The `@Inject` decorators on the constructor of `constructorOwner`, and on the properties of `type`. */
export function injectionsOf(type: Class, constructorOwner: object): Injection[] {
  // typedi keeps the identifier in a closure, so a stand-in container is the only way to learn it.
  const spy = { get: (id: unknown) => id } as never;
  return Container.handlers.flatMap(({ object, index, propertyName, value }) => {
    const owner = object as object;
    const applies =
      typeof index === 'number'
        ? owner === constructorOwner
        : owner === type.prototype || Object.prototype.isPrototypeOf.call(owner, type.prototype as object);
    if (!applies) return [];
    try {
      return [{ index, property: propertyName, id: value(spy) as Identifier }];
    } catch {
      return [{ index, property: propertyName }];
    }
  });
}

/** An identifier, as messages name it. */
export function nameOf(id: unknown): string {
  if (id instanceof Token) return `Token(${id.name ?? ''})`;
  return typeof id === 'function' ? id.name : typeof id === 'string' ? `'${id}'` : String(id);
}
