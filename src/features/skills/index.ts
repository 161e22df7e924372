export { skills } from './module.js';
export type { Skill } from './protocol.js';
