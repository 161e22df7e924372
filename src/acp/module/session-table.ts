import { ErrorCode, RpcError } from '../../api/errors.js';
import { overLimit } from '../../common/limits.js';
import { type Deferred, deferred } from '../../util/awaitable.js';
import type { Inbox } from '../client/inbox.js';
import type { AcpCall } from './call.js';
import type { ModuleEndpoint } from './endpoint.js';
import { AcpSession, sessionFrom } from './session.js';

/** The sessions that pass through one module, from their set-up request to their end. */
export class SessionTable {
  /** Every id that a sub-session has had, since the agent may go on naming it. */
  readonly hiddenIds = new Set<unknown>();
  readonly #byId = new Map<string, AcpSession>();
  readonly #all = new Set<AcpSession>();
  readonly #withoutId = new Set<AcpSession>();
  /** The sessions whose services are yet to stop, though they have ended. */
  readonly #ending = new Set<AcpSession>();
  #named: Deferred<void> | undefined;

  constructor(private readonly endpoint: ModuleEndpoint) {}

  get(id: string | undefined): AcpSession | undefined {
    return id === undefined ? undefined : this.#byId.get(id);
  }

  /** The sessions whose set-up has succeeded. */
  get open(): AcpSession[] {
    return [...this.#all].filter(({ isOpen }) => isOpen);
  }

  /** Resolves when the next session that lacks an id gets one or ends. `undefined` if none lacks one. */
  get whenNamed(): Promise<void> | undefined {
    return this.#withoutId.size > 0 ? (this.#named ??= deferred()).promise : undefined;
  }

  /** Whether an id that is not known may yet turn out to be a sub-session's. */
  get isOpeningSubSession(): boolean {
    return this.#withoutId.size > 0 && [...this.#withoutId].some(({ parent }) => parent);
  }

  /**
   * The session for a set-up request. One that is already open with the same directories is reused, with its services.
   */
  begin(id: string | undefined, params: unknown): AcpSession {
    const { endpoint } = this;
    const facts = sessionFrom(id, params);
    const existing = this.get(id);
    const hasSameWorkspace = existing?.scope.session.workspace.join('\0') === facts.workspace.join('\0');
    if (hasSameWorkspace && existing.id === id && !existing.isClosing) return existing;
    const session = this.#add(id, () => new AcpSession(endpoint, endpoint.app.scope.forSession(facts)));
    session.replaces = existing;
    return session;
  }

  /** A sub-session, which shares its parent's services. `inbox` gets its updates in the editor's place. */
  beginUnder(parent: AcpSession, inbox: Inbox): AcpSession {
    const session = this.#add(undefined, () => new AcpSession(this.endpoint, parent.scope, parent, inbox));
    parent.subSessions.add(session);
    return session;
  }

  /** Gives a session an id: its own the first time, and after that a child's. */
  name(session: AcpSession, id: string): void {
    if (!this.#all.has(session)) return;
    if (session.parent) this.hiddenIds.add(id);
    else {
      this.hiddenIds.delete(id);
      session.scope.session.id ??= id;
    }
    session.ids.add(id);
    this.#byId.set(id, session);
    this.#stopWaitingFor(session);
  }

  /**
   * Opens a session whose set-up succeeded, or ends a new one whose set-up failed. `setUp` is the request, if it is
   * still unanswered and so must not be aborted.
   */
  settle(session: AcpSession, succeeded: boolean, setUp?: AcpCall): Promise<void> | undefined {
    const { replaces, id } = session;
    session.replaces = undefined;
    if (succeeded && id !== undefined) {
      session.isOpen = true;
      return replaces?.id === id ? this.end(replaces) : undefined;
    }
    if (session.isOpen) return undefined;
    if (replaces && id !== undefined) this.name(replaces, id);
    return this.end(session, setUp);
  }

  /** Aborts a session's open calls, except `closing`, and stops its services. */
  async end(session: AcpSession, closing?: AcpCall): Promise<void> {
    if (this.#all.delete(session)) {
      for (const id of session.ids) if (this.#byId.get(id) === session) this.#byId.delete(id);
      this.#stopWaitingFor(session);
      session.end(new RpcError(ErrorCode.cancelled, 'The session has ended'), closing);
    }
    this.#ending.add(session);
    await session.woundUp;
    await Promise.all([...session.subSessions].map((sub) => this.end(sub)));
    if (session.parent) session.parent.subSessions.delete(session);
    else await session.scope.stop();
    this.#ending.delete(session);
  }

  async endAll(): Promise<void> {
    await Promise.all([...this.#all, ...this.#ending].map((session) => this.end(session)));
  }

  #add(id: string | undefined, make: () => AcpSession): AcpSession {
    const { sessions } = this.endpoint.app.settings.limits;
    if (this.#all.size >= sessions) throw overLimit('sessions', sessions, 'Too many sessions');
    const session = make();
    this.#all.add(session);
    if (id !== undefined) this.name(session, id);
    else {
      session.heldUpdates = [];
      this.#withoutId.add(session);
    }
    return session;
  }

  #stopWaitingFor(session: AcpSession): void {
    if (!this.#withoutId.delete(session)) return;
    this.#named?.resolve();
    this.#named = undefined;
  }
}
