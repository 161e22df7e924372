import { Content, type Context, type Interceptor, Service } from '../../index.js';
import { EXTENSION_ID } from './extension.js';
import { isObject } from './options.js';

/** A tool may leave `content` empty, since its view shows the data. A client without views then gets that as JSON. */
@Service()
export class TextFallback implements Interceptor {
  async intercept(_input: unknown, ctx: Context, next: () => Promise<unknown>): Promise<unknown> {
    const returned = await next();
    if (!isObject(returned) || ctx.clientCapabilities.extensions?.[EXTENSION_ID]) return returned;
    const { content, ...rest } = returned;
    const hasOnlyData = Array.isArray(content) && content.length === 0 && rest.structuredContent !== undefined;
    // A result without `content` gets the JSON of its checked data.
    return hasOnlyData ? Content.result(rest) : returned;
  }
}
