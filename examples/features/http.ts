import { defineModule, Inject, Service, Token, ToolError } from 'ferrule';

const BaseUrl = new Token<string>('base URL');

/** A client of one JSON API. */
@Service()
export class Http {
  constructor(@Inject(BaseUrl) private readonly baseUrl: string) {}

  /** Each segment stays one segment of the path, whatever it holds. */
  async get(segments: readonly string[], signal?: AbortSignal): Promise<unknown> {
    if (segments.some((segment) => /^\.{0,2}$/.test(segment))) throw new ToolError('A name cannot be empty or dots');
    const response = await fetch([this.baseUrl, ...segments.map(encodeURIComponent)].join('/'), { signal });
    if (!response.ok) throw new ToolError(`The API answered ${response.status} ${response.statusText}`);
    return response.json();
  }
}

/** A module that gives its importer an `Http` for one URL. Each call makes another. */
export const http = (url: string) =>
  defineModule({ providers: [Http, { provide: BaseUrl, useValue: url }], exports: [Http] });
