/** Which tools are offered. A hidden tool looks exactly like an unknown one. `*` stands for any run of characters. */
export interface ToolFilter {
  only?: readonly string[];
  except?: readonly string[];
}

/** Whether a name fits a pattern in which only `*` is special. */
export function fitsPattern(name: string, pattern: string): boolean {
  if (!pattern.includes('*')) return name === pattern;
  const [first = '', ...rest] = pattern.split('*');
  const last = rest.pop() ?? '';
  if (!name.startsWith(first)) return false;
  let at = first.length;
  for (const part of rest) {
    at = name.indexOf(part, at);
    if (at < 0) return false;
    at += part.length;
  }
  return name.slice(at).endsWith(last);
}

/** Whether some name that starts with `prefix` could fit a pattern. */
export function mayFitUnder(prefix: string, pattern: string): boolean {
  const [first = ''] = pattern.split('*');
  return first.startsWith(prefix) || (first !== pattern && prefix.startsWith(first));
}

/** Whether a filter lets a tool be offered. */
export function passesFilter(name: string, { only, except }: ToolFilter): boolean {
  if (!only && !except) return true;
  const fits = (pattern: string) => fitsPattern(name, pattern);
  return (only?.some(fits) ?? true) && !except?.some(fits);
}
