import { SdkHttpError, SseError, UnauthorizedError } from '@modelcontextprotocol/client';

/** Whether a server has answered as it does to a client that it does not know. */
export const isRefusal = (error: unknown): error is SdkHttpError =>
  error instanceof SdkHttpError && (error.status === 400 || error.status === 404);

/** Whether a server has asked for a token that it did not get. */
export const isUnauthorized = (error: unknown): boolean =>
  error instanceof UnauthorizedError ||
  (error instanceof SdkHttpError && error.status === 401) ||
  (error instanceof SseError && error.code === 401);
