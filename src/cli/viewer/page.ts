import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../installation.js';
import type { PageData } from './model.js';
import { pack } from './packing.js';

/** Carriage returns are removed, since a browser drops them before it checks an asset's hash. */
const asset = (path: string) => readFileSync(join(ROOT, path), 'utf8').replaceAll('\r', '');
const hash = (text: string) => `'sha256-${createHash('sha256').update(text).digest('base64')}'`;

/** A page that needs nothing else. Traced text enters it only as JSON, and its policy lets nothing else run or load. */
export function pageOf(data: PageData): string {
  const style = ['page', 'diagram', 'panel'].map((name) => asset(`src/cli/viewer/assets/${name}.css`)).join('');
  const script = asset('dist/cli/viewer/page.js');
  const json = JSON.stringify({ ...data, rows: pack(data.rows) });
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src ${hash(style)}; script-src ${hash(script)}">
<title>Trace</title>
<style>${style}</style>
${asset('src/cli/viewer/assets/body.html')}
<script id="data" type="application/json">${json.replaceAll('<', '\\u003c')}</script>
<script type="module">${script}</script>
</html>
`;
}
