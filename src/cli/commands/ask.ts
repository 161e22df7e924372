import { statSync } from 'node:fs';
import { hangUp } from '../../acp/client/hang-up.js';
import { subjectOf } from '../../acp/client/inbox.js';
import { isForeignPath } from '../../acp/client/paths.js';
import type { ClientSession, Turn } from '../../api/client-session.js';
import type { Logger } from '../../api/log.js';
import { DEFAULT_LIMITS } from '../../common/limits.js';
import { stderrLogger } from '../../common/log.js';
import { connect } from '../../server/connect.js';
import type { CommandSpec } from '../../transport/command.js';
import type { Remote } from '../../transport/remote.js';
import { within } from '../../util/awaitable.js';
import { toJson } from '../../util/json.js';
import { AnswerPrinter } from '../answer-printer.js';
import { Exit, UsageError } from '../failure.js';
import { headersIn } from '../headers.js';
import { findProgram } from '../programs.js';
import { confirm, interruption, note, oneLine, outputEnded, print } from '../terminal.js';

/** The options of `ferrule ask`. */
export interface AskFlags {
  cwd: string;
  yes?: boolean;
  header?: string[];
  trace?: string;
  json?: boolean;
}

/** A component's failure is logged and also fails the turn, which is where it is reported. */
const logger: Logger = { ...stderrLogger, error: stderrLogger.debug };

function withHeaders(agent: CommandSpec | Remote, lines: string[] = []): CommandSpec | Remote {
  if (lines.length === 0) return agent;
  if (!('url' in agent)) throw new UsageError('--header is for an agent that is a URL.');
  return { ...agent, headers: { ...agent.headers, ...headersIn(lines) } };
}

async function stream(turn: Turn, { json }: AskFlags): Promise<number> {
  const printer = new AnswerPrinter();
  for await (const update of turn) {
    if (json) print(toJson(update));
    else printer.take(update);
  }
  printer.endLine();
  const result = await turn.result;
  if (json) print(toJson(result));
  if (result.stopReason === 'end_turn') return Exit.ok;
  note(`ferrule: The turn ended with ${oneLine(result.stopReason)}.`);
  return Exit.failed;
}

/** `ferrule ask`. */
export async function ask(command: string, prompt: string, flags: AskFlags): Promise<number> {
  const { cwd, yes, trace } = flags;
  const agent = withHeaders(findProgram([command], 'agent'), flags.header);
  if (!('url' in agent) && !isForeignPath(cwd) && !statSync(cwd, { throwIfNoEntry: false })?.isDirectory())
    throw new UsageError(`${cwd} is no folder. Give another --cwd.`);
  let asked = Promise.resolve(false);
  const client = await connect(agent, {
    trace,
    logger,
    // One question at a time, so that a yes goes to the question above it.
    permissions: yes
      ? 'allow'
      : (request) => (asked = asked.then(() => confirm(`Allow ${toJson(subjectOf(request))}?`))),
  });
  let session: ClientSession | undefined;
  try {
    session = await client.newSession({ cwd });
    const turn = session.prompt(prompt);
    const signal = interruption();
    signal.addEventListener('abort', () => {
      turn.cancel();
      void within(DEFAULT_LIMITS.shutdownMs, turn.result).then((hasEnded) => (hasEnded ? undefined : client.close()));
    });
    // Nobody would see the rest of the answer, so the agent is not left to work on.
    const code = await Promise.race([stream(turn, flags), outputEnded.then(() => Exit.ok)]);
    return signal.aborted ? Exit.interrupted : code;
  } finally {
    await hangUp(client, session, DEFAULT_LIMITS.shutdownMs);
  }
}
