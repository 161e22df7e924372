import { ACP_DIALECT, proxyInitializeSpelling } from '../../acp/pipeline/envelope.js';
import { ErrorCode, RpcError } from '../../api/errors.js';
import { DEFAULT_LIMITS } from '../../common/limits.js';
import { stderrLogger } from '../../common/log.js';
import { mcpDialect } from '../../mcp/connection.js';
import type { Peer } from '../../rpc/peer.js';
import { type Exchange, send } from '../../rpc/port.js';
import { type Link, peerOn } from '../../transport/link.js';
import { stdioLink } from '../../transport/stdio.js';
import { valueAt } from '../../util/json.js';

const SETTINGS = { limits: DEFAULT_LIMITS, logger: stderrLogger };
const stopped = () =>
  new RpcError(ErrorCode.internalError, 'The module has stopped, or is restarting. Its stderr says why.');

/** Keeps the client on stdio connected while the process behind it is replaced. */
export class ClientKeeper {
  readonly #client: Peer;
  /** Resolves to the running process, once the client's `initialize` has been repeated to it. */
  #server: Promise<Peer | undefined> = Promise.resolve(undefined);
  #greeting: { method: string; params: unknown } | undefined;
  #isAcp = false;

  constructor(onEnd: () => void) {
    const client = (this.#client = peerOn(
      stdioLink(SETTINGS.limits),
      mcpDialect(() => undefined),
      SETTINGS,
      { onEnd },
    ));
    client.handler = {
      request: (method, params, exchange) => this.#request(method, params, exchange),
      notify: (method, params) => void this.#server.then((server) => server?.notify(method, params)),
      pressure: () => undefined,
    };
  }

  /** Resolves when every request has been answered. */
  async idle(): Promise<void> {
    await this.#client.idle();
  }

  /** Holds the client's messages until `next` is there, and then sends them to it. */
  switchTo(next: Promise<Link | undefined>): void {
    const greeting = this.#greeting;
    this.#server = next.then((link) => link && this.#open(link, greeting));
  }

  #request(method: string, params: unknown, exchange: Exchange): void {
    if (method === 'initialize' || proxyInitializeSpelling(method)) {
      this.#greeting = { method, params };
      this.#isAcp = typeof valueAt(params, 'protocolVersion') === 'number';
      if (this.#isAcp) this.#client.dialect = ACP_DIALECT;
    }
    void this.#server.then((server) => {
      if (!server) return exchange.reject(stopped());
      server.dialect = this.#client.dialect;
      server.request(method, params, exchange);
    });
  }

  async #open(link: Link, greeting?: { method: string; params: unknown }): Promise<Peer | undefined> {
    const server: Peer = peerOn(link, this.#client.dialect, SETTINGS, {
      onEnd() {
        server.end(stopped());
        server.abandon(stopped());
      },
    });
    server.handler = this.#client;
    if (!greeting) return server;
    const reply = await send(server, greeting.method, greeting.params).catch(() => undefined);
    if (reply === undefined) return undefined;
    if (this.#isAcp) return server;
    server.notify('notifications/initialized', {});
    for (const list of ['tools', 'resources', 'prompts']) {
      if (valueAt(reply, 'capabilities', list)) this.#client.notify(`notifications/${list}/list_changed`, {});
    }
    return server;
  }
}
