import { UsageError } from './failure.js';

/** Fills each `${NAME}` in a header's value from the environment, since any user can read a process's arguments. */
export function withVariables(value: string, where: string): string {
  return value.replace(/\$\{(\w+)\}/g, (_, name: string) => {
    const found = process.env[name];
    if (!found) throw new UsageError(`${where} needs the environment variable ${name}, which is empty or not set.`);
    return found;
  });
}

/** The headers that `--header` lines give. An error never repeats a line, which may hold a secret. */
export function headersIn(lines: string[]): Record<string, string> {
  const headers = new Map<string, string>();
  for (const line of lines) {
    const [, name, value = ''] = /^\s*([^:\s]+)\s*:(.*)$/s.exec(line) ?? [];
    if (name === undefined) throw new UsageError("--header takes a name, a colon and a value: 'X-Key: ${KEY}'.");
    if (headers.has(name.toLowerCase())) throw new UsageError(`--header gives ${name} twice. Join its values.`);
    headers.set(name.toLowerCase(), withVariables(value, '--header'));
  }
  return Object.fromEntries(headers);
}
