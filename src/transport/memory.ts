import { PassThrough } from 'node:stream';
import type { Limits } from '../api/limits.js';
import type { Link } from './link.js';
import { StreamLink } from './stream-link.js';

/** The two ends of a connection inside one process. Messages are framed and parsed as they are on stdio. */
export function memoryLinks(limits: Limits): [Link, Link] {
  const [there, back] = [new PassThrough(), new PassThrough()];
  return [new StreamLink(back, there, limits), new StreamLink(there, back, limits)];
}
