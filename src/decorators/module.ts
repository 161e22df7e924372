import { type Token, Service as TypediService } from 'typedi';
import type { Class } from '../api/schema-source.js';
import { refuseStandardDecorators, withRole } from './metadata.js';

/** How long a service lives. */
export type Lifetime = 'app' | 'session' | 'request';

/** What a service is asked for by. */
export type Identifier<T = unknown> = (abstract new (...args: never[]) => T) | Token<T> | string;

/** A class, or a recipe for whatever stands under an identifier. */
export type Provider =
  | Class
  | { provide: Identifier; useValue: unknown }
  | { provide: Identifier; useClass: Class; scope?: Lifetime }
  | { provide: Identifier; useFactory: (...services: never[]) => unknown; inject?: Identifier[]; scope?: Lifetime };

/** The options of `@Module`. */
export interface ModuleOptions {
  /** What peers are told. Defaults to the name of the class. */
  name?: string;
  version?: string;
  /** Guidance for the model on how to use this server. */
  instructions?: string;
  imports?: readonly Class[];
  providers?: readonly Provider[];
}

const MODULE = Symbol('ferrule:module');
const LIFETIME = Symbol('ferrule:lifetime');
const SERVICE = Symbol('ferrule:service');

type ClassMarker = (type: Class) => void;

/** Groups providers and other modules. */
export function Module(options: ModuleOptions = {}): ClassMarker {
  return (type, context?: unknown) => {
    refuseStandardDecorators(context);
    Reflect.defineMetadata(MODULE, options, type);
  };
}

/** Marks a class as injectable. It lives as long as the app, unless `scope` shortens that. */
export function Service(options: { scope?: Lifetime } = {}): ClassMarker {
  return (type, context?: unknown) => {
    refuseStandardDecorators(context);
    Reflect.defineMetadata(SERVICE, options, type);
    if (options.scope) Reflect.defineMetadata(LIFETIME, options.scope, type);
    (TypediService() as ClassMarker)(type);
  };
}

type HookMarker = <F extends () => unknown>(
  target: object,
  key: string | symbol,
  descriptor: TypedPropertyDescriptor<F>,
) => void;

/** Runs, and is awaited, before the service is first used and after its dependencies have started. */
export const OnStart = (): HookMarker => withRole({ kind: 'start' });

/** Runs, and is awaited, when the service's scope ends and before its dependencies stop. */
export const OnStop = (): HookMarker => withRole({ kind: 'stop' });

/** The options of a module, or `undefined` for anything else. */
export function moduleOptionsOf(type: unknown): ModuleOptions | undefined {
  return typeof type === 'function' ? (Reflect.getOwnMetadata(MODULE, type) as ModuleOptions | undefined) : undefined;
}

/** What `@Service` was given on a class itself. */
export function serviceOptionsOf(type: Class): unknown {
  return Reflect.getOwnMetadata(SERVICE, type) ?? {};
}

/** The scope that `@Service` gave a class or its ancestors. */
export function lifetimeOf(type: unknown): Lifetime | undefined {
  return typeof type === 'function' ? (Reflect.getMetadata(LIFETIME, type) as Lifetime | undefined) : undefined;
}
