/** Puts work off until its result is first asked for. */
export function once<T>(work: () => T): () => T {
  let result: T | undefined;
  return () => (result ??= work());
}
