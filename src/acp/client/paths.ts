import { resolve } from 'node:path';

const FOREIGN = process.platform === 'win32' ? /^\/(?!\/)/ : /^([a-z]:[\\/]|\\\\)/i;

/** Whether a path is absolute on another kind of system, as `C:\work` is for a Windows agent that WSL starts. */
export const isForeignPath = (path: string): boolean => FOREIGN.test(path);

/** A path for the agent. A relative one starts from this process's directory. */
export const absolutePath = (path: string): string => (isForeignPath(path) ? path : resolve(path));
