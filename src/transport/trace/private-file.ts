import { closeSync, fchmodSync, fstatSync, openSync } from 'node:fs';
import { dirname } from 'node:path';
import { messageOf } from '../../common/errors.js';

const OWNER_ONLY = 0o600;

function causeOf(error: unknown, path: string): string {
  const causes: Partial<Record<string, string>> = {
    ENOENT: `the folder ${dirname(path)} does not exist. Create it, or give another path.`,
    ENOTDIR: `${dirname(path)} is no folder. Give another path.`,
    EISDIR: 'it is a folder. Give the name of a file.',
    EACCES: 'this user may not write there. Give another path.',
    EPERM: 'this user cannot make it private. Give another path.',
  };
  return causes[(error as NodeJS.ErrnoException).code ?? ''] ?? messageOf(error);
}

/** Opens a file for writing, and leaves it readable by its owner alone even if it was there before. */
export function openPrivately(path: string, flags: 'a' | 'w'): number {
  let fd;
  try {
    fd = openSync(path, flags, OWNER_ONLY);
    const stats = fstatSync(fd);
    // A device, such as /dev/null, is shared.
    if (stats.isFile() && (stats.mode & 0o077) !== 0) fchmodSync(fd, OWNER_ONLY);
    return fd;
  } catch (cause) {
    if (fd !== undefined) closeSync(fd);
    throw new Error(`${path} cannot be written: ${causeOf(cause, path)}`, { cause });
  }
}
