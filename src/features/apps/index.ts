export { AppOnly, View } from './decorators.js';
export type { ViewCsp, ViewOptions } from './options.js';
export type { ToolInput, ToolOutput } from './tool-types.js';
