import type { Backend } from '../../api/backend.js';
import { checkOptionNames } from '../../common/option-names.js';
import { Problems } from '../../common/problems.js';
import { checkPeers } from './peers.js';

/** The options of `redisBackend`. */
export interface RedisOptions {
  /** Starts every key, and the channel's name. By default `ferrule:` and the module's name. */
  prefix?: string;
}

/** A backend that replicas share: `redis://user:password@host:port/db`, or `rediss://` for TLS. Needs ioredis and bullmq. */
export function redisBackend(url: string, options: RedisOptions = {}): Backend {
  const problems = new Problems();
  checkOptionNames(options, ['prefix'], 'redisBackend', problems);
  // Without this, an unset variable would quietly mean localhost. The URL may hold a password, so it is not quoted.
  if (!URL.canParse(url) || !/^rediss?:\/\/[^/?]+(\/\d*)?(\?|$)/.test(url)) {
    const message = 'needs a URL. Give one like redis://127.0.0.1:6379/0, or rediss:// for TLS.';
    problems.add('BAD_OPTION', 'redisBackend', message);
  }
  problems.check();
  checkPeers();
  return {
    isShared: true,
    async open(user) {
      const { RedisStore } = await import('./store.js');
      return RedisStore.open(url, options.prefix ?? `ferrule:${user.name}`, user);
    },
  };
}
