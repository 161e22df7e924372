// An OpenAPI document may stand wherever the command takes a module's file.
import type { Command } from 'commander';
import { UsageError } from './failure.js';

/** The options that say how a document is served. */
export interface DocumentFlags {
  baseUrl?: string;
  header?: string[];
  only?: string[];
  except?: string[];
}

const repeated = (text: string, earlier: string[] = []) => [...earlier, text];

/** The option that adds a header to requests. */
export const HEADER = [
  '-H, --header <line>',
  "a header to send, as 'Name: value'; ${NAME} is read from the environment",
  repeated,
] as const;

/** Whether a `FILE` is the address of a download. */
export const isDownload = (file: string) => /^https?:\/\//i.test(file) && URL.canParse(file);

/** Whether a `FILE` is a document, and no module. */
export const isDocument = (file: string) => isDownload(file) || /\.(json|ya?ml)$/i.test(file);

/** Some flags as the words that would give them. */
export function documentWords({ baseUrl, header, only, except }: DocumentFlags): string[] {
  const given = { '--base-url': baseUrl, '--header': header, '--only': only, '--except': except };
  return Object.entries(given).flatMap(([flag, values = []]) => [values].flat().flatMap((value) => [flag, value]));
}

/** For work that sends no request, and so should need no secret. */
export const withoutHeaders = (flags: DocumentFlags): DocumentFlags => ({ ...flags, header: [] });

/** Adds the options for a document to a command whose first argument is a `FILE`. */
export function withDocumentOptions(command: Command): Command {
  return command
    .optionsGroup('For an OpenAPI document:')
    .option('--base-url <url>', "where requests go, in place of the document's servers")
    .option(...HEADER)
    .option('--only <pattern>', "serve only these operations: an id, 'GET /orders*' or tag:stock", repeated)
    .option('--except <pattern>', 'leave these operations out', repeated)
    .optionsGroup('Options:')
    .hook('preAction', (_, action) => {
      const [file = ''] = action.args;
      const [flag] = documentWords(action.opts());
      if (flag !== undefined && !isDocument(file))
        throw new UsageError(`${flag} is for an OpenAPI document, and ${file} is none. Leave it out.`);
    });
}
