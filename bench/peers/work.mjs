// The work that every server does, and that the driver checks.
export const RESOURCE = 'https://bench.example/mcp';
export const SCOPE = 'tools:call';

export function sum({ items }) {
  let total = 0;
  for (const i of items) total += i.quantity * i.price;
  return { total, count: items.length };
}

/** Rows as a database driver gives them. */
export const rows = Array.from({ length: 200 }, (_, i) => ({
  id: 1000 + i,
  customer: `Customer ${i}`,
  summary: `Invoice for order ${7000 + i}`,
  status: ['open', 'paid', 'void'][i % 3],
  amount: 19.5 + i * 3.25,
  overdue: i % 4 === 0,
  issuedAt: new Date(Date.UTC(2026, 0, 1) + i * 37_000_123),
}));

/** An output schema describes JSON, so the peers' tools must write the dates out. */
export const rowsAsJson = () => rows.map((row) => ({ ...row, issuedAt: row.issuedAt.toISOString() }));
