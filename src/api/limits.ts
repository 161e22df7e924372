/** The bounds on what a peer can make a process hold. Each is met with a quick error that names it. */
export interface Limits {
  /** The size of one message. By default 32 MiB on stdio, and 4 MiB on HTTP and WebSocket. */
  messageBytes?: number;
  /** What may wait for a slow reader or handler. From the network: all unfinished messages, and all open requests. */
  queuedBytes: number;
  /** What clients on the network make this process hold: sessions, streams and open requests. By default 40% of the heap. */
  heldBytes?: number;
  /** How deeply input may nest. */
  inputDepth: number;
  /** Open requests on one connection, or of one caller outside sessions. */
  requestsInFlight: number;
  sessions: number;
  /** ACP connections from the network, each of which runs a chain of its own. By default 64. */
  connections?: number;
  /** What a session keeps for a client: its `initialize` from the network, and again its subscribed URIs. */
  sessionBytes: number;
  /** Resources that one session or one listen request may subscribe to. */
  subscriptions: number;
  /** How long an HTTP session may go unused. */
  sessionIdleMs: number;
  /** How long open requests get to end at shutdown, and a child process after SIGTERM. */
  shutdownMs: number;
  /** How long a question may go unanswered: its state stays valid, or an editor's dialog open. */
  questionMs: number;
  /** Items on one page of a list. */
  pageSize: number;
  /** Tasks that are kept, ended or not. */
  tasks: number;
  /** Tasks that one process runs at once. The others wait their turn. */
  tasksRunning: number;
  /** How long a task is kept after its last change. One that is still running then is aborted. */
  taskMs: number;
}
