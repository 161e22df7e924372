import { ErrorCode, RpcError } from '../../api/errors.js';
import type { JsonObject } from '../../util/json.js';
import type { Question } from '../eras/era.js';

/** A server that asks for more rounds than this is taken to be in a loop. */
const MAX_ROUNDS = 32;

/** Gives the answers to some questions, under the same keys. */
export type AnswerAll<Q = Question> = (questions: Record<string, Q>) => Promise<JsonObject>;

/** Answers questions concurrently, so that a client who is asked in rounds gets them all in one round. */
export function answeringEach<Q>(answer: (question: Q) => Promise<unknown>): AnswerAll<Q> {
  const answerEntry = async ([key, question]: [string, Q]) => [key, await answer(question)] as const;
  return async (questions) => Object.fromEntries(await Promise.all(Object.entries(questions).map(answerEntry)));
}

/** The error for a call whose questions never end. */
export function tooManyRounds(method: string, rounds: number): RpcError | undefined {
  const message = `${method} still asked for input after ${MAX_ROUNDS} rounds. Does a question's text change each time?`;
  return rounds >= MAX_ROUNDS ? new RpcError(ErrorCode.internalError, message) : undefined;
}

/** A client's side of `input_required`: sends a request again with each round's answers, until it has a result. */
export async function followRounds<Q = Question>(
  method: string,
  send: (retry: JsonObject, round: number) => Promise<JsonObject>,
  answer: AnswerAll<Q>,
): Promise<JsonObject> {
  let retry: JsonObject = {};
  for (let round = 0; ; round++) {
    const reply = await send(retry, round);
    if (reply.resultType !== 'input_required') return reply;
    const endless = tooManyRounds(method, round);
    if (endless) throw endless;
    const inputResponses = await answer((reply.inputRequests ?? {}) as Record<string, Q>);
    retry = { inputResponses, requestState: reply.requestState };
  }
}
