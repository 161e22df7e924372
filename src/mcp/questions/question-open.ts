import { ErrorCode, RpcError } from '../../api/errors.js';

/** Unwinds a method whose question is open. The call's outcome no longer depends on it, so catching it changes nothing. */
class QuestionOpen extends RpcError {
  override name = 'QuestionOpen';

  constructor() {
    super(ErrorCode.internalError, 'The call is waiting for an answer or its task, and will run again from the top');
  }
}

/** Throws what ends a round. */
export function endRound(): never {
  // In `[await a, await b]` the method never gets to `b`, whose rejection must not end the process.
  process.off('unhandledRejection', excuseUnwinding).on('unhandledRejection', excuseUnwinding);
  throw new QuestionOpen();
}

/** Any other rejection is raised again, to meet whatever Node would have done without this listener. */
function excuseUnwinding(reason: unknown): void {
  if (reason instanceof QuestionOpen || process.listenerCount('unhandledRejection') > 1) return;
  process.off('unhandledRejection', excuseUnwinding);
  void Promise.reject(reason as Error);
}
