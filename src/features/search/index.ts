export { toolSearch } from './module.js';
export type { ToolSearchOptions } from './options.js';
