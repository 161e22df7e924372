import { SkillsClient } from '@modelcontextprotocol/client/ext/skills';
import { skills } from 'ferrule/skills';
import { listen } from '../../support/apps.js';
import { MODERN } from '../../support/mcp-messages.js';
import { officialClient } from '../../support/official-client.js';

/** The text of a SKILL.md. `more` is further lines of its frontmatter. */
export const manifest = (name: string, more = '') =>
  `---\nname: ${name}\ndescription: On ${name}\n${more}---\nDo it.\n`;

/** The official client of a folder's skills. It checks each entry, and each file against its entry. */
export async function clientOf(folder: string | URL, version = MODERN) {
  const { url } = await listen({ imports: [skills(folder)] });
  return new SkillsClient(await officialClient(url, version));
}

/** The URIs of the skills that an app lists. */
export const skillUris = async (app: any): Promise<string[]> =>
  (await app.request('skills/list', {})).skills.map(({ uri }: any) => uri);
