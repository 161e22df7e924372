import { EventEmitter, once } from 'node:events';
import { commandToRun } from '../support/commands.js';
import { startProcess } from '../support/processes.js';

/** The faulty module in a process of its own, spoken to line by line, so that no client hides a stray reply. */
export function startFaulty(...agent: string[]) {
  const { child, lines, ended } = startProcess(commandToRun('test/rpc/fixtures/faulty.ts', ...agent));
  const events = new EventEmitter();
  const messages: any[] = [];
  const owed: unknown[] = [];
  let lastId = 0;
  lines().on('line', (line) => events.emit('message', messages.push(JSON.parse(line))));

  /** The first message from now on that fits. */
  async function next(fits: (message: any) => boolean): Promise<any> {
    const early = ended.then(() => 'ended');
    for (let at = messages.length; ; at++) {
      if (at === messages.length && (await Promise.race([once(events, 'message'), early])) === 'ended')
        throw new Error(`The process ended first:\n${(await ended).stderr}`);
      if (fits(messages[at])) return messages[at];
    }
  }

  /** Sends a line that is owed one reply, under this id. */
  function line(text: string | Uint8Array, id: unknown = null): Promise<any> {
    owed.push(id);
    child.stdin.write(text);
    child.stdin.write('\n');
    return next((message) => message.id === id && !message.method);
  }

  const write = (message: object) => child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
  const sorted = (ids: unknown[]) => ids.map(String).sort();

  return {
    messages,
    next,
    line,
    write,
    request: (method: string, params: unknown, id = ++lastId) =>
      line(JSON.stringify({ jsonrpc: '2.0', id, method, params }), id),
    hangUp: () => child.stdin.end(),
    /** Waits for the process to end, and gives the ids that were owed a reply and those that got one. */
    async ended() {
      const { code, stderr } = await ended;
      const answered = messages.filter(({ method }) => !method).map(({ id }) => id);
      return { code, stderr, owed: sorted(owed), answered: sorted(answered) };
    },
  };
}
