// BM25 over the tools that one caller sees. A library's index has one set of statistics for everyone, so tools that
// are hidden from a caller, or long removed, would change that caller's order.
import type { Tool } from '@modelcontextprotocol/client';
import { isFindable } from './reach.js';
import { termsOf } from './terms.js';

/** BM25's k1: how soon more of the same word stops counting. */
const SATURATION = 2;
/** BM25's b: how much a long text is marked down. */
const LENGTH_PENALTY = 0.4;
/** How much a word counts in each of the texts that `textsOf` gives. */
const WEIGHTS = [2, 2, 1, 0.3];
/** The index starts afresh once it holds this many times the longest list, since the rest is mostly gone. */
const MOST_STALE = 4;

/** The list of tools that is being searched. */
interface View {
  readonly id: number;
  readonly tools: readonly Tool[];
  /** How many of them can be found. */
  readonly size: number;
  readonly meanLength: number;
}

/** One wording of a tool. */
interface Entry {
  readonly length: number;
  /** The latest view that has it, and its place there. */
  viewId: number;
  position: number;
  /** 0 between searches. */
  score: number;
}

interface Posting {
  readonly entry: Entry;
  readonly count: number;
}

/** A tool's name, title, description and fields. */
function textsOf({ name, title, description = '', annotations, inputSchema }: Tool): string[] {
  const fields = Object.entries(inputSchema.properties ?? {}).map(([field, schema]) => {
    const about = (schema as { description?: unknown } | null)?.description;
    return typeof about === 'string' ? `${field} ${about}` : field;
  });
  return [name, title ?? annotations?.title ?? '', description, fields.join(' ')];
}

/** The term that only a tool's whole name gives. */
const nameTerm = (name: string) => `=${name}`;

const isSameList = (a: readonly Tool[], b: readonly Tool[]) =>
  a === b || (a.length === b.length && a.every((tool, index) => tool === b[index]));

const outranks = (a: Entry, b: Entry) => a.score > b.score || (a.score === b.score && a.position < b.position);

function best(entries: readonly Entry[], limit: number): Entry[] {
  const top: Entry[] = [];
  for (const entry of entries) {
    const place = top.findLastIndex((other) => outranks(other, entry)) + 1;
    if (place >= limit) continue;
    top.splice(place, 0, entry);
    if (top.length > limit) top.pop();
  }
  return top;
}

/** Ranks tools. It learns each tool when it is first given it, so it needs no news of changes. */
export class ToolIndex {
  readonly #postings = new Map<string, Posting[]>();
  readonly #byWording = new Map<string, Entry>();
  /** Saves reading a tool that is the same object as before. One that cannot be found has `null`. */
  #byTool = new WeakMap<Tool, Entry | null>();
  #longestList = 0;
  #view: View = { id: 0, tools: [], size: 0, meanLength: 0 };

  /** The best of `tools` for a query. The result depends on nothing but the arguments. */
  search(tools: readonly Tool[], query: string, limit: number): Tool[] {
    const { id, size, meanLength } = this.#viewOf(tools);
    const matches: Entry[] = [];
    const add = (entry: Entry, score: number) => {
      if (entry.score === 0) matches.push(entry);
      entry.score += score;
    };
    const seenWith = (term: string) => this.#postings.get(term)?.filter(({ entry }) => entry.viewId === id) ?? [];

    for (const { entry } of seenWith(nameTerm(query.trim()))) add(entry, Infinity);
    for (const term of new Set(termsOf(query))) {
      const postings = seenWith(term);
      const rarity = Math.log(1 + (size - postings.length + 0.5) / (postings.length + 0.5));
      for (const { entry, count } of postings) {
        const lengthFactor = 1 - LENGTH_PENALTY + (LENGTH_PENALTY * entry.length) / meanLength;
        add(entry, (rarity * count) / (count + SATURATION * lengthFactor));
      }
    }
    const found = best(matches, limit);
    for (const entry of matches) entry.score = 0;
    return found.map(({ position }) => tools[position] as Tool);
  }

  /** Marks the entries of these tools, unless they are those of the last search. */
  #viewOf(tools: readonly Tool[]): View {
    const last = this.#view;
    if (isSameList(tools, last.tools)) return last;
    this.#dropStale(tools.length);
    const id = last.id + 1;
    let [size, totalLength] = [0, 0];
    tools.forEach((tool, position) => {
      const entry = this.#entryOf(tool);
      if (!entry) return;
      entry.viewId = id;
      entry.position = position;
      size++;
      totalLength += entry.length;
    });
    return (this.#view = { id, tools, size, meanLength: totalLength / size });
  }

  #entryOf(tool: Tool): Entry | null {
    let entry = this.#byTool.get(tool);
    if (entry === undefined) this.#byTool.set(tool, (entry = isFindable(tool) ? this.#learn(textsOf(tool)) : null));
    return entry;
  }

  #learn(texts: readonly string[]): Entry {
    const wording = texts.join('\0');
    const known = this.#byWording.get(wording);
    if (known) return known;

    const counts = new Map([[nameTerm(texts[0] ?? ''), 1]]);
    let length = 0;
    WEIGHTS.forEach((weight, index) => {
      for (const term of termsOf(texts[index] ?? '')) {
        counts.set(term, (counts.get(term) ?? 0) + weight);
        length += weight;
      }
    });
    const entry = { length, viewId: 0, position: 0, score: 0 };
    for (const [term, count] of counts) {
      const postings = this.#postings.get(term) ?? [];
      if (postings.push({ entry, count }) === 1) this.#postings.set(term, postings);
    }
    this.#byWording.set(wording, entry);
    return entry;
  }

  #dropStale(listLength: number): void {
    this.#longestList = Math.max(this.#longestList, listLength);
    if (this.#byWording.size <= MOST_STALE * this.#longestList) return;
    this.#postings.clear();
    this.#byWording.clear();
    this.#byTool = new WeakMap();
    this.#longestList = listLength;
  }
}
