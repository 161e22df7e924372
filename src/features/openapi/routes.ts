// A value in a path can spell another operation: `DELETE /queues/{name}` with "all" is `DELETE /queues/all`.
import { unescape } from 'node:querystring';
import { VARIABLE } from './parameters.js';

/** What the path of one operation fits. */
interface Route {
  name: string;
  /** Each segment as the text around its variables. */
  segments: string[][];
  /** How many segments have no variable. */
  fixed: number;
}

/** Many servers decode a slash before they route, and ignore case and empty segments. */
const segmentsOf = (path: string) => unescape(path).toLowerCase().split('/').filter(Boolean);

const fixedIn = (segments: string[]) => segments.filter((segment) => !segment.includes('{')).length;

function fits([start = '', ...rest]: string[], segment = ''): boolean {
  const end = rest.at(-1);
  return end === undefined ? segment === start : segment.startsWith(start) && segment.endsWith(end);
}

/** The routes of all of a document's operations, served or not. */
export class Routes {
  /** By method and number of segments. */
  readonly #routes = new Map<string, Route[]>();

  /** `name` is the tool's, or empty if the operation is not served. */
  add(method: string, path: string, name: string): void {
    const segments = segmentsOf(path.replace(/[#?].*/, ''));
    const key = `${method} ${segments.length}`;
    const routes = this.#routes.get(key) ?? [];
    const around = segments.map((segment) => segment.replace(VARIABLE, '/').split('/'));
    routes.push({ name, segments: around, fixed: fixedIn(segments) });
    this.#routes.set(key, routes);
  }

  /** The names of the operations that a server may take a filled path for, as they spell out more of it than `template`. */
  rivalsOf(method: string, template: string[], path: string): string[] {
    if (!template.some((segment) => segment.includes('{'))) return [];
    const [sent, own] = [segmentsOf(path), fixedIn(template.filter(Boolean))];
    return (this.#routes.get(`${method} ${sent.length}`) ?? [])
      .filter(({ segments, fixed }) => fixed > own && segments.every((around, index) => fits(around, sent[index])))
      .map(({ name }) => name);
  }
}
