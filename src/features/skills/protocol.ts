// The Skills extension on the wire (SEP-2640).
import type { Resource } from '@modelcontextprotocol/client';

/** The extension's id. */
export const EXTENSION = 'io.modelcontextprotocol/skills';

/** The file that makes a folder a skill. */
export const MANIFEST = 'SKILL.md';

/** A skill, as `skills/list` and `skills/get` give it. */
export interface Skill {
  /** Of its SKILL.md. */
  uri: string;
  frontmatter: { name: string; description: string; [field: string]: unknown };
  /** All its files. */
  resources: { uri: string; digest: string; size: number }[];
}

/** Results have these from MCP 2026 on. */
interface CacheHints {
  ttlMs?: number;
  cacheScope?: 'private' | 'public';
}

declare module '../../index.js' {
  interface McpRequests {
    'skills/list': { params: { cursor?: string }; result: CacheHints & { skills: Skill[]; nextCursor?: string } };
    'skills/get': { params: { uri: string }; result: CacheHints & { skill: Skill } };
    'resources/directory/read': {
      params: { uri: string; cursor?: string };
      result: CacheHints & { resources: Resource[]; nextCursor?: string };
    };
  }
}

/** The URI of a path such as `billing/refunds/SKILL.md`. */
export const uriOf = (path: string) => `skill://${path.split('/').map(encodeURIComponent).join('/')}`;

/** The path that a client's URI names, if it is a skill's kind of URI. */
export function pathOf(uri: string): string | undefined {
  const escaped = /^skill:\/\/([^?#]*)$/.exec(uri)?.[1];
  try {
    return escaped && decodeURIComponent(escaped).replace(/\/$/, '');
  } catch {
    return undefined;
  }
}
