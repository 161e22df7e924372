import { commandToRun } from './commands.js';
import { folderWith } from './folders.js';
import { RESOURCE, startIssuer } from './issuer.js';
import { bearer, TAKES_TASKS } from './mcp-messages.js';
import { startProcess } from './processes.js';
import { modern } from './raw-http.js';

/** Runs copies of the tracker example on one folder, with an issuer. `asAlice` may read and write. */
export async function startTrackers(count: number, settings = {}) {
  const { issuer, sign } = await startIssuer();
  const env = { PUBLIC_URL: RESOURCE, ISSUER: issuer, PORT: '0', DATA_DIR: folderWith(), ...settings };
  const startOne = () =>
    startProcess(commandToRun('examples/tracker/main.ts'), { env }).until(/(http:\S+)\n/, 'stdout');
  const urls = (await Promise.all(Array.from({ length: count }, startOne))).map((match) => match[1]!);
  const alice = bearer(await sign({ scope: 'issues:read issues:write' }));
  const asAlice = async (url: string, method: string, params: object) =>
    (await modern(url, method, { ...params, _meta: TAKES_TASKS }, alice)).reply.result;
  return { urls, sign, asAlice };
}
