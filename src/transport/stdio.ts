import type { Limits } from '../api/limits.js';
import { type Output, StreamLink } from './stream-link.js';

/** Kept on the stream itself, since the command and the app may each have a copy of this package. */
const CLAIMED = Symbol.for('ferrule:stdout');

/** Takes stdout for the protocol. From now on, whatever else is written there goes to stderr. */
export function claimStdout(): Output {
  const stdout = process.stdout as typeof process.stdout & { [CLAIMED]?: Output };
  if (stdout[CLAIMED]) return stdout[CLAIMED];
  const write = stdout.write.bind(stdout);
  stdout.write = process.stderr.write.bind(process.stderr);
  return (stdout[CLAIMED] = {
    get writableLength() {
      return stdout.writableLength;
    },
    write,
    on: (event, listener) => stdout.on(event, listener),
    end: () => undefined,
  });
}

/** This process's stdin and stdout, as a link. */
export function stdioLink(limits: Limits): StreamLink {
  return new StreamLink(process.stdin, claimStdout(), limits);
}
