import type { RpcError } from '../../api/errors.js';
import { refusal } from '../../http/base-endpoint.js';
import { writeError } from '../../rpc/wire.js';
import { eventOf, type HttpOutlet } from '../../transport/http-outlet.js';
import { SMALL_OUTPUT, textBytes } from '../../transport/output.js';
import type { OutputBudget } from '../../transport/output-budget.js';

/** The messages of one connection or session. They wait here while no GET is open to take them. */
export class EventStream {
  #outlet: HttpOutlet | undefined;
  #waiting: string[] = [];
  #waitingBytes = 0;

  constructor(
    private readonly budget: OutputBudget,
    private readonly sender: string,
  ) {}

  /** Sends what has waited, and all that follows, on the response that `open` gives, while its token holds. */
  attach(open: () => HttpOutlet): HttpOutlet {
    if (this.#outlet) throw refusal(409, 'This stream is already being read');
    const outlet = (this.#outlet = open());
    outlet.whenEnded(() => (this.#outlet = undefined));
    const stopWatching = outlet.origin.watchAuth?.((reason) => outlet.reply(writeError(null, reason)));
    if (stopWatching) outlet.whenEnded(stopWatching);
    outlet.watch();
    outlet.comment();
    for (const event of this.#takeWaiting()) outlet.write(event);
    return outlet;
  }

  /** The error for a message of this length, if there is no room for it. */
  refusal(length: number): RpcError | undefined {
    if (this.#outlet) return this.#outlet.refusalOfEvents(length);
    return this.budget.makeRoom(this.sender) ? undefined : this.budget.refusal;
  }

  /** The same for a result, which has more room. */
  refusalOfResult(length: number): RpcError | undefined {
    return length <= SMALL_OUTPUT || this.budget.makeRoom(this.sender, true) ? undefined : this.budget.lostResult;
  }

  write(json: string): void {
    const event = eventOf(json);
    if (this.#outlet) return this.#outlet.write(event);
    const bytes = textBytes(event);
    this.#waiting.push(event);
    this.#waitingBytes += bytes;
    this.budget.unread.add(this.sender, bytes);
  }

  /** What waits for a GET holds nobody back, since the client may open it only once it has a later reply. */
  pressure(): Promise<void> | undefined {
    return this.#outlet?.pressure();
  }

  end(): void {
    this.#takeWaiting();
    this.#outlet?.reply();
  }

  #takeWaiting(): string[] {
    const waiting = this.#waiting;
    if (waiting.length > 0) this.budget.unread.add(this.sender, -this.#waitingBytes);
    [this.#waiting, this.#waitingBytes] = [[], 0];
    return waiting;
  }
}
