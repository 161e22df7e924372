/** Unset if a program has given all dates a JSON of its own. */
// eslint-disable-next-line @typescript-eslint/unbound-method -- it is only compared
const standardToJson = new Date(0).toJSON() === '1970-01-01T00:00:00.000Z' ? Date.prototype.toJSON : undefined;

// eslint-disable-next-line @typescript-eslint/unbound-method -- it is only compared
const standardToIsoString = Date.prototype.toISOString;

const [DASH, COLON, DOT, T, Z] = [0x2d, 0x3a, 0x2e, 0x54, 0x5a];

/** The character code of a number's digit at a place, such as 100. */
const digit = (number: number, place: number) => 0x30 + (Math.trunc(number / place) % 10);

/**
 * What `toJSON` gives for an ordinary date with a year of four digits, and otherwise nothing. V8 formats a date with
 * `printf`, which takes longer than the rest of a row of a result.
 */
export function isoDate(value: object): string | undefined {
  if (!(value instanceof Date) || value.constructor !== Date || value.toJSON !== standardToJson) return undefined;
  // `toJSON` calls this.
  if (value.toISOString !== standardToIsoString) return undefined;
  const year = value.getUTCFullYear();
  if (!(year >= 1000 && year <= 9999)) return undefined;
  const month = value.getUTCMonth() + 1;
  const day = value.getUTCDate();
  const hour = value.getUTCHours();
  const minute = value.getUTCMinutes();
  const second = value.getUTCSeconds();
  const ms = value.getUTCMilliseconds();
  // prettier-ignore
  return String.fromCharCode(
    digit(year, 1000), digit(year, 100), digit(year, 10), digit(year, 1), DASH,
    digit(month, 10), digit(month, 1), DASH,
    digit(day, 10), digit(day, 1), T,
    digit(hour, 10), digit(hour, 1), COLON,
    digit(minute, 10), digit(minute, 1), COLON,
    digit(second, 10), digit(second, 1), DOT,
    digit(ms, 100), digit(ms, 10), digit(ms, 1), Z,
  );
}
