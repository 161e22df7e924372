/** A value as it is after a trip through JSON. */
type Json<T> = T extends { toJSON(): infer Sent }
  ? Sent
  : T extends readonly unknown[]
    ? { [Index in keyof T]: Json<T[Index]> }
    : T extends object
      ? { [Key in keyof T as T[Key] extends (...args: never[]) => unknown ? never : Key]: Json<T[Key]> }
      : T;

/** The data of a method's result, which may be a `Content.result`. Text has none, unless the tool has an `output`. */
type DataOf<Returned> = Returned extends { isError: true }
  ? never
  : Returned extends { structuredContent: infer Data }
    ? Data
    : Returned extends string
      ? Returned | undefined
      : Returned;

/** Before MCP 2026, structured content that is no object comes wrapped in one. */
type InEitherEra<Data> = Data extends readonly unknown[] | string | number | boolean ? Data | { result: Data } : Data;

/** The arguments that a view sends to a tool, from the first parameter of its method. */
export type ToolInput<Service, Method extends keyof Service> = Service[Method] extends (...args: infer Args) => unknown
  ? Args extends []
    ? Record<string, never>
    : Json<NonNullable<Args[0]>>
  : never;

/** The `structuredContent` that a view gets from a tool, from the return type of its method. */
export type ToolOutput<Service, Method extends keyof Service> = Service[Method] extends (
  ...args: never[]
) => infer Returned
  ? InEitherEra<Json<DataOf<Awaited<Returned>>>>
  : never;
