import { appendFileSync, createReadStream } from 'node:fs';
import { mkdir, open } from 'node:fs/promises';
import { dirname } from 'node:path';
import { createInterface } from 'node:readline';
import { OnStart, Service, type Session } from 'ferrule';
import { Files } from './files.js';

/** Every line says which format it is in. Fields may be added within a version; a later reader must still take this one. */
const FORMAT_VERSION = 1;

const MAX_TEXT = 1000;
const OWNER_ONLY = 0o600;

/** What the agent wanted, and what came of it. */
export interface Decision {
  method: string;
  subject: string;
  allowed: boolean;
  reason: string;
}

/** The newest decisions of one session, oldest first. */
export interface Trail {
  decisions: (Decision & { time: string })[];
  total: number;
  /** Lines of any session that are damaged, or in a later format. */
  unreadableLines: number;
}

type Entry = Decision & { version: number; time: string; session?: string; cwd?: string };

const clip = (text: string) => (text.length > MAX_TEXT ? `${text.slice(0, MAX_TEXT)}…` : text);

function parseEntry(line: string): Entry | undefined {
  try {
    const entry = JSON.parse(line) as Entry | null;
    return entry?.version === FORMAT_VERSION ? entry : undefined;
  } catch {
    return undefined;
  }
}

/** One JSON Lines file, which is only ever added to. */
@Service()
export class AuditLog {
  readonly #file: string;

  constructor(files: Files) {
    this.#file = files.auditLog;
  }

  /** Fails at start-up if the log cannot be written, and ends any line that a crash left unfinished. */
  @OnStart()
  async prepare(): Promise<void> {
    await mkdir(dirname(this.#file), { recursive: true });
    const log = await open(this.#file, 'a+', OWNER_ONLY);
    try {
      const { size } = await log.stat();
      const { buffer } = await log.read(Buffer.from('\n'), 0, 1, Math.max(0, size - 1));
      if (buffer.toString() !== '\n') await log.write('\n');
    } finally {
      await log.close();
    }
  }

  /** Synchronous, so that lines keep their order and none is still on its way when the process ends. */
  record({ id, cwd }: Session, { method, subject, allowed, reason }: Decision): void {
    const head = { version: FORMAT_VERSION, time: new Date().toISOString(), session: id, cwd };
    const entry: Entry = { ...head, method, subject: clip(subject), allowed, reason: clip(reason) };
    appendFileSync(this.#file, `${JSON.stringify(entry)}\n`, { mode: OWNER_ONLY });
  }

  /** Reads from the file, so a session that is loaded again finds what it did before. */
  async trailOf({ id, cwd }: Session, limit: number): Promise<Trail> {
    const trail: Trail = { decisions: [], total: 0, unreadableLines: 0 };
    for await (const line of createInterface({ input: createReadStream(this.#file), crlfDelay: Infinity })) {
      const entry = parseEntry(line);
      if (!entry) trail.unreadableLines++;
      if (!entry || id === undefined || entry.session !== id || entry.cwd !== cwd) continue;
      const { time, method, subject, allowed, reason } = entry;
      trail.decisions.push({ time, method, subject, allowed, reason });
      if (++trail.total > limit) trail.decisions.shift();
    }
    return trail;
  }
}
