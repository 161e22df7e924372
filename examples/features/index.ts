export { Cached } from './cached.js';
export { Every } from './every.js';
export { Http, http } from './http.js';
export { Retry } from './retry.js';
export { Roles } from './roles.js';
export { workspaceScripts } from './scripts.js';
