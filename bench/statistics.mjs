const sorted = (values) => values.toSorted((a, b) => a - b);

/** The middle value, or the mean of the middle two. */
export function median(values) {
  const all = sorted(values);
  return (all[(all.length - 1) >> 1] + all[all.length >> 1]) / 2;
}

/** The least and the most of the values, without the quarter at each end. */
export function spread(values) {
  const [all, outliers] = [sorted(values), values.length >> 2];
  return [all[outliers], all.at(-1 - outliers)];
}
