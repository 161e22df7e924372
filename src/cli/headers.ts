import { UsageError } from './failure.js';

function variable(_: string, name: string): string {
  const value = process.env[name];
  if (!value) throw new UsageError(`--header needs the environment variable ${name}, which is empty or not set.`);
  return value;
}

/** The headers that `--header` lines give. An error never repeats a line, which may hold a secret. */
export function headersIn(lines: string[]): Record<string, string> {
  const headers = new Map<string, string>();
  for (const line of lines) {
    const [, name, value = ''] = /^\s*([^:\s]+)\s*:(.*)$/s.exec(line) ?? [];
    if (name === undefined) throw new UsageError("--header takes a name, a colon and a value: 'X-Key: ${KEY}'.");
    if (headers.has(name.toLowerCase())) throw new UsageError(`--header gives ${name} twice. Join its values.`);
    headers.set(name.toLowerCase(), value.replace(/\$\{(\w+)\}/g, variable));
  }
  return Object.fromEntries(headers);
}
