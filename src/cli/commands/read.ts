import { Exit } from '../failure.js';
import { type ClientFlags, withClient } from '../local-client.js';
import { note, output, print, printJson } from '../terminal.js';

/** `ferrule read`. */
export function read(file: string, uri: string, flags: ClientFlags): Promise<number> {
  return withClient(file, flags, async (client, signal) => {
    const result = await client.readResource(uri, { signal });
    if (flags.json) printJson(result);
    for (const content of flags.json ? [] : result.contents) {
      if ('text' in content) print(content.text);
      else if (!process.stdout.isTTY) output(Buffer.from(content.blob, 'base64'));
      else note(`${Buffer.byteLength(content.blob, 'base64')} bytes. Add \`> FILE\` to keep them.`);
    }
    return Exit.ok;
  });
}
