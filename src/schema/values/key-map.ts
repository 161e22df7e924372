/** Entries by their key in JSON. It must be complete before the first `find`. */
export class KeyMap<T extends { key: string }> extends Map<string, T> {
  #inOrder: T[] | undefined;

  /** Keys mostly arrive in the order declared, and a right guess at the position is quicker than a look-up. */
  find(key: string, position: number): T | undefined {
    const guess = (this.#inOrder ??= [...this.values()])[position];
    return guess?.key === key ? guess : this.get(key);
  }
}
