import type { Client, SubscriptionFilter } from '@modelcontextprotocol/client';
import { repeat } from './backoff.js';
import type { StreamListener } from './channel.js';
import { isRefusal } from './http/refusals.js';

/** Keeps a 2026 stream of changes open, until `stop` is called or `ended` aborts. `opened` tells of the first try. */
export function keepListening(
  client: Client,
  filter: SubscriptionFilter,
  listener: StreamListener,
  ended: AbortSignal,
): { opened: Promise<unknown>; stop: () => void } {
  const controller = new AbortController();
  const { signal } = controller;
  const stop = () => {
    ended.removeEventListener('abort', stop);
    controller.abort();
  };
  if (ended.aborted) stop();
  else ended.addEventListener('abort', stop);
  const reopen = async () => {
    const { closed } = await client.listen(filter, { signal }).catch((error: unknown) => {
      if (isRefusal(error)) listener.refused();
      throw error;
    });
    if (!filter.resourceSubscriptions) listener.reopened();
    await closed;
  };
  const opened = client.listen(filter, { signal });
  void opened
    .then(({ closed }) => closed)
    .catch(() => undefined)
    .then(() => repeat(reopen, signal));
  return { opened, stop };
}
