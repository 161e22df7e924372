import type { Tool } from '@modelcontextprotocol/client';
import MiniSearch, { type SearchResult } from 'minisearch';
import { isFindable } from './reach.js';
import { termsOf } from './terms.js';

/** Plain BM25. MiniSearch's default gives every match a floor, with which one common word fills the results. */
const BM25 = { k: 1.5, b: 0.5, d: 0 };
/** How much a word counts in a tool's fields, beside one in its description. */
const FIELD_WEIGHT = 0.3;

/** What is indexed of a tool. */
interface Wording {
  readonly id: string;
  readonly text: string;
  readonly fields: string;
}

function wordingOf({ name, title, description = '', annotations, inputSchema }: Tool): Wording {
  const fields = Object.entries(inputSchema.properties ?? {}).map(([field, schema]) => {
    const about = (schema as { description?: unknown } | null)?.description;
    return typeof about === 'string' ? `${field} ${about}` : field;
  });
  // A word counts twice in the name and the title.
  const heading = `${name} ${title ?? annotations?.title ?? ''}`;
  return { id: name, text: `${heading} ${heading} ${description}`, fields: fields.join(' ') };
}

const isSameList = (a: readonly Tool[], b: readonly Tool[]) =>
  a === b || (a.length === b.length && a.every((tool, index) => tool === b[index]));

/** MiniSearch multiplies a score by the number of words that match, which puts common words above a rare one. */
const scoreOf = ({ score, queryTerms }: SearchResult) => score / queryTerms.length;

/** Ranks tools. It follows the lists that it is given, so it needs no news of changes. */
export class ToolIndex {
  readonly #index = new MiniSearch<Wording>({ fields: ['text', 'fields'], tokenize: termsOf, processTerm: String });
  /** By name, each tool in the index, and the object that it was last seen as. */
  readonly #indexed = new Map<string, { tool: Tool; wording: Wording }>();
  /** The list that was searched last, and the places of its findable tools by name. */
  #tools: readonly Tool[] = [];
  #places = new Map<string, number>();

  /** `exists` says whether a tool that a list lacks is still there for other callers. */
  constructor(private readonly exists: (name: string) => boolean) {}

  /** The best of `tools` for a query. Equal ones keep their order. */
  search(tools: readonly Tool[], query: string, limit: number): Tool[] {
    if (!isSameList(tools, this.#tools)) this.#follow(tools);
    const terms = [...new Set(termsOf(query))];
    const results = this.#index.search(query, { tokenize: () => terms, bm25: BM25, boost: { fields: FIELD_WEIGHT } });
    const matches = results.flatMap((result) => {
      const place = this.#places.get(result.id as string);
      return place === undefined ? [] : { place, score: scoreOf(result) };
    });
    const best = matches.sort((a, b) => b.score - a.score || a.place - b.place).slice(0, limit);
    const places = new Set([this.#places.get(query.trim()), ...best.map(({ place }) => place)]);
    return [...places].flatMap((place) => tools[place ?? -1] ?? []).slice(0, limit);
  }

  #follow(tools: readonly Tool[]): void {
    this.#tools = tools;
    this.#places = new Map();
    tools.forEach((tool, place) => {
      if (!isFindable(tool)) return;
      this.#places.set(tool.name, place);
      this.#learn(tool);
    });
    for (const [name, { wording }] of this.#indexed) {
      if (this.#places.has(name) || this.exists(name)) continue;
      this.#index.remove(wording);
      this.#indexed.delete(name);
    }
  }

  #learn(tool: Tool): void {
    const known = this.#indexed.get(tool.name);
    if (known?.tool === tool) return;
    const wording = wordingOf(tool);
    this.#indexed.set(tool.name, { tool, wording });
    if (known?.wording.text === wording.text && known.wording.fields === wording.fields) return;
    if (known) this.#index.remove(known.wording);
    this.#index.add(wording);
  }
}
