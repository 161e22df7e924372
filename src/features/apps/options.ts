import { inspect } from 'node:util';
import type { Context } from '../../index.js';

/** The origins that a view may reach, such as `https://*.example.com`. A host blocks all others. */
export interface ViewCsp {
  /** For `fetch`, `EventSource` and WebSocket. */
  connectDomains?: readonly string[];
  /** For scripts, styles, images, fonts and media. */
  resourceDomains?: readonly string[];
  /** For nested frames. */
  frameDomains?: readonly string[];
  /** For `<base href>`. */
  baseUriDomains?: readonly string[];
}

const CSP_LISTS = ['connectDomains', 'resourceDomains', 'frameDomains', 'baseUriDomains'];
const PERMISSIONS = ['camera', 'microphone', 'geolocation', 'clipboardWrite'] as const;
const DISPLAY_MODES = ['inline', 'fullscreen', 'pip'] as const;

/** The options of `@View`. */
export interface ViewOptions {
  /** The whole page: the URL of a file, or the text itself. */
  html: URL | string;
  csp?: ViewCsp;
  /** What to ask of the browser, such as `{ camera: {} }`. */
  permissions?: Partial<Record<(typeof PERMISSIONS)[number], Record<string, never>>>;
  /** An origin of the view's own. Each host has its own format, so a function can choose by the caller. */
  domain?: string | ((ctx: Context) => string | undefined);
  /** Whether the host should draw a border and a background. */
  prefersBorder?: boolean;
  availableDisplayModes?: readonly (typeof DISPLAY_MODES)[number][];
  preferredDisplayMode?: (typeof DISPLAY_MODES)[number];
  /** Where the user may open it without the model, such as `[{ type: 'global' }]`. The tool then gets no arguments. */
  entrypoints?: readonly { type: string; [field: string]: unknown }[];
}

/** A cause and its fix. */
export type Mistake = [message: string, fix: string];

/** An origin, a scheme or `*`. A host drops anything else, or pastes it into its policy. */
export const CSP_SOURCE = /^\*$|^([a-z][a-z\d+.-]*:)(?:\/\/((?:\*\.)?[a-z\d.-]+|\[[\da-f:]+\])(?::(\d+|\*))?\/?)?$/i;

/** Whether a value is an object, and no array. */
export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);
const isListOf = (value: unknown, fits: (item: unknown) => boolean) => Array.isArray(value) && value.every(fits);
const isDisplayMode = (value: unknown) => DISPLAY_MODES.some((mode) => mode === value);

/** Each option, with the test of its value and what to give instead. */
const OPTIONS: Record<keyof ViewOptions, [fits: (value: unknown) => boolean, wanted: string]> = {
  html: [
    (html) => (html instanceof URL ? html.protocol === 'file:' : typeof html === 'string' && html.includes('<')),
    "the page's text, or a file as new URL('./view.html', import.meta.url)",
  ],
  csp: [isObject, "lists of origins, such as { connectDomains: ['https://api.example.com'] }"],
  permissions: [(given) => isObject(given) && Object.values(given).every(isObject), 'each as { camera: {} }'],
  domain: [(domain) => typeof domain === 'function' || typeof domain === 'string', 'a string or a function'],
  prefersBorder: [(given) => typeof given === 'boolean', 'true or false'],
  availableDisplayModes: [(modes) => isListOf(modes, isDisplayMode), `a list of ${DISPLAY_MODES.join(', ')}`],
  preferredDisplayMode: [isDisplayMode, `one of ${DISPLAY_MODES.join(', ')}`],
  entrypoints: [
    (list) => isListOf(list, (entry) => isObject(entry) && typeof entry.type === 'string'),
    "a list such as [{ type: 'global' }]",
  ],
};

function* unknownKeys(given: unknown, known: readonly string[], what: string): Generator<Mistake> {
  for (const key of Object.keys(isObject(given) ? given : {}).filter((name) => !known.includes(name)))
    yield [`gives @View the unknown ${what} "${key}".`, `Use one of: ${known.join(', ')}.`];
}

const show = (value: unknown) => inspect(value instanceof URL ? value.href : value, { maxStringLength: 80 });

/** What is wrong with the value that `@View` was given. */
export function* mistakesIn(given: unknown): Generator<Mistake> {
  const options = isObject(given) ? given : {};
  yield* unknownKeys(options, Object.keys(OPTIONS), 'option');
  yield* unknownKeys(options.csp, CSP_LISTS, 'csp list');
  yield* unknownKeys(options.permissions, PERMISSIONS, 'permission');
  for (const [name, [fits, wanted]] of Object.entries(OPTIONS)) {
    const value = options[name];
    if ((value !== undefined || name === 'html') && !fits(value))
      yield [`gives @View ${show(value)} as its \`${name}\`.`, `Give ${wanted}.`];
  }
  for (const [name, sources = []] of Object.entries(isObject(options.csp) ? options.csp : {})) {
    if (isListOf(sources, (source) => typeof source === 'string' && CSP_SOURCE.test(source))) continue;
    const fix = "List origins, with a scheme and no path, such as ['https://*.example.com'].";
    yield [`gives @View ${show(sources)} as its \`csp.${name}\`.`, fix];
  }
  const { availableDisplayModes: available, preferredDisplayMode: preferred } = options;
  if (Array.isArray(available) && preferred !== undefined && !available.includes(preferred))
    yield [
      `prefers the display mode ${show(preferred)}, which is not available.`,
      'Add it to `availableDisplayModes`.',
    ];
}
